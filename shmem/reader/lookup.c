/* The writer reuses a record's bytes as soon as it has replaced the record and incremented the
 * slot's version. A reader therefore loads the version, copies the data, validating every field,
 * and keeps the copy only if the version is unchanged. Unlike a seqlock, the version has no "write
 * in progress" state, so a stopped or dead writer blocks no reader. */
#include "shmem/reader/lookup.h"

#include <errno.h>
#include <sys/param.h>

#include "shmem/util/array.h"

constexpr int MAX_ATTEMPTS = 1000;
constexpr int PREFETCH_DISTANCE = 2;
constexpr int CACHE_LINE_SIZE = 64;
constexpr int MAX_PREFETCH_BYTES = 1024;

struct record {
    const struct pshm_entry *entries;
    uint32_t count;
};

/* One attempt to read a slot. */
struct slot_read {
    const struct pshm_slot *slot;
    uint64_t version;
    uint64_t record_offset;
    unsigned scope_mask;
    struct record record;
};

int pshm_read_record(struct pshm_mapping *mapping, uint64_t offset,
                     const struct pshm_entry **entries, uint32_t *count)
{
    *entries = nullptr;
    *count = 0;
    if (offset == 0)
        return 0;

    const struct pshm_record *record = pshm_mapping_resolve(mapping, offset, sizeof(*record));
    if (!record)
        return -errno;

    uint32_t entry_count = atomic_load_explicit(&record->count, memory_order_acquire);
    if (!pshm_mapping_resolve(mapping, offset, pshm_get_record_size(entry_count)))
        return -errno;
    *entries = record->entries;
    *count = entry_count;
    return 0;
}

int pshm_read_entry(struct pshm_mapping *mapping, const struct pshm_entry *entry,
                    struct pshm_value *value)
{
    /* Read once, so that the size that is checked is the size that is used. */
    const volatile struct pshm_entry *shared_entry = entry;
    uint64_t data = shared_entry->data;

    *value = (struct pshm_value){
        .size = shared_entry->size, .type = shared_entry->type, .encoding = shared_entry->encoding};
    if (value->encoding == PSHM_ENCODING_INLINE) {
        value->scalar = data;
        return value->size <= sizeof(value->scalar) ? 0 : -EBADMSG;
    }
    if (value->encoding >= PSHM_ENCODING_COUNT)
        return -EBADMSG;
    if (value->size == 0)
        return 0;
    value->bytes = (void *)pshm_mapping_resolve(mapping, data, value->size);
    return value->bytes ? 0 : -errno;
}

static int copy_entry(struct pshm_mapping *mapping, const struct pshm_entry *entry,
                      struct pshm_value *value)
{
    int rc = pshm_read_entry(mapping, entry, value);

    if (rc < 0)
        return rc;
    if (!pshm_value_own(value))
        return -ENOMEM;
    if (value->encoding == PSHM_ENCODING_STRING && value->bytes &&
        ((const char *)value->bytes)[value->size - 1] != '\0') {
        pshm_value_clear(value);
        return -EBADMSG;
    }
    return 0;
}

static const struct pshm_column *get_column(struct pshm_mapping *mapping, uint32_t index)
{
    if (index >= mapping->header->column_count) {
        errno = EBADMSG;
        return nullptr;
    }
    return pshm_mapping_resolve(mapping,
                                mapping->header->columns + index * sizeof(struct pshm_column),
                                sizeof(struct pshm_column));
}

static int copy_cell(struct pshm_mapping *mapping, const struct pshm_column *column, uint32_t rank,
                     struct pshm_value *value)
{
    uint32_t index = pshm_get_cell_index(column->layout, &mapping->slots[rank]);

    if (column->layout >= PSHM_LAYOUT_COUNT || index >= column->cell_count)
        return -EBADMSG;

    const struct pshm_entry *cell =
        pshm_mapping_resolve(mapping, column->cells + index * sizeof(*cell), sizeof(*cell));
    int rc = cell ? copy_entry(mapping, cell, value) : -errno;
    if (rc == 0 && column->layout == PSHM_LAYOUT_RANK_PLUS &&
        value->encoding == PSHM_ENCODING_INLINE)
        value->scalar = (uint32_t)(value->scalar + rank);
    return rc;
}

static int begin_read(struct pshm_mapping *mapping, uint32_t index, unsigned scope_mask,
                      struct slot_read *slot_read)
{
    const struct pshm_slot *slot = &mapping->slots[index];

    slot_read->slot = slot;
    slot_read->version = atomic_load_explicit(&slot->version, memory_order_acquire);

    slot_read->record_offset = atomic_load_explicit(&slot->record, memory_order_acquire);
    if (scope_mask & PSHM_SCOPE_BY_LOCALITY)
        scope_mask |= slot->access_mode == PSHM_ACCESS_NONE ? PSHM_SCOPE_REMOTE : PSHM_SCOPE_LOCAL;
    if (!(scope_mask & PSHM_INCLUDE_INVALIDATED))
        scope_mask &= ~(unsigned)slot->invalidated;
    slot_read->scope_mask = scope_mask & PSHM_ALL_SCOPES;
    return pshm_read_record(mapping, slot_read->record_offset, &slot_read->record.entries,
                            &slot_read->record.count);
}

static bool is_version_unchanged(const struct slot_read *slot_read)
{
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&slot_read->slot->version, memory_order_relaxed) ==
           slot_read->version;
}

/* The entry of `key` in the first scope of `scope_mask` that has one. */
static const struct pshm_entry *find_entry(const struct record *record, uint64_t key,
                                           unsigned scope_mask)
{
    const struct pshm_entry *best = nullptr;
    unsigned best_scope = ~0U;

    for (size_t i = pshm_find_first_entry(record->entries, record->count, key);
         i < record->count && record->entries[i].key == key; i++) {
        unsigned common_scopes = record->entries[i].scope_mask & scope_mask;
        unsigned scope = common_scopes & -common_scopes;

        if (scope && scope < best_scope) {
            best = &record->entries[i];
            best_scope = scope;
        }
    }
    return best;
}

static bool includes_job_map(const struct pshm_mapping *mapping, uint32_t slot,
                             const struct slot_read *slot_read)
{
    return slot < mapping->rank_count && slot_read->scope_mask & PSHM_SCOPE_INTERNAL;
}

static int read_job_data(struct pshm_mapping *mapping, uint32_t rank, struct record *job_data)
{
    return pshm_read_record(mapping, mapping->slots[rank].job_data, &job_data->entries,
                            &job_data->count);
}

static int get_from_job_map(struct pshm_mapping *mapping, uint32_t rank, const struct pshm_key *key,
                            struct pshm_value *value)
{
    struct record job_data;
    int rc = read_job_data(mapping, rank, &job_data);

    if (rc < 0)
        return rc;

    const struct pshm_entry *entry = find_entry(&job_data, key->offset, PSHM_SCOPE_INTERNAL);
    if (entry)
        return copy_entry(mapping, entry, value);
    if (key->value == 0)
        return -ENOENT;

    const struct pshm_column *column = get_column(mapping, key->value - 1);
    return column ? copy_cell(mapping, column, rank, value) : -errno;
}

/* MPI libraries get one key from consecutive ranks, whose records have similar layouts. Prefetches
 * the same offset relative to the record of rank `slot` + PREFETCH_DISTANCE. A misprediction is
 * harmless. */
static void prefetch_next_rank(const struct pshm_mapping *mapping, uint32_t slot,
                               const struct slot_read *slot_read, const struct pshm_entry *entry)
{
    if (slot + PREFETCH_DISTANCE >= mapping->rank_count)
        return;

    uint64_t next_record_offset = atomic_load_explicit(
        &mapping->slots[slot + PREFETCH_DISTANCE].record, memory_order_relaxed);
    uintptr_t delta = next_record_offset - slot_read->record_offset;
    uintptr_t record = (uintptr_t)slot_read->record.entries + delta;
    uintptr_t bytes =
        record + (entry->data - slot_read->record_offset) - sizeof(struct pshm_record);
    uint32_t size =
        entry->encoding == PSHM_ENCODING_INLINE ? 0 : MIN(entry->size, MAX_PREFETCH_BYTES);

    __builtin_prefetch((const void *)(record - sizeof(struct pshm_record)));
    __builtin_prefetch((const void *)((uintptr_t)entry + delta + sizeof(*entry)));
    for (uint32_t i = 0; i < size; i += CACHE_LINE_SIZE)
        __builtin_prefetch((const void *)(bytes + i));
}

/* The job map is in the first region, so it stays readable in a process that has no address space
 * left to map the region that contains the record. */
static int try_get_value(struct pshm_mapping *mapping, uint32_t slot, const struct pshm_key *key,
                         unsigned scope_mask, struct slot_read *slot_read, struct pshm_value *value)
{
    int record_rc = begin_read(mapping, slot, scope_mask, slot_read);

    if (record_rc == -EBADMSG)
        return record_rc;

    const struct pshm_entry *entry =
        find_entry(&slot_read->record, key->offset, slot_read->scope_mask);
    if (includes_job_map(mapping, slot, slot_read) &&
        !(entry && entry->scope_mask & PSHM_SCOPE_INTERNAL)) {
        int rc = get_from_job_map(mapping, slot, key, value);

        if (rc != -ENOENT)
            return rc;
    }
    if (!entry)
        return record_rc < 0 ? record_rc : -ENOENT;
    prefetch_next_rank(mapping, slot, slot_read, entry);
    return copy_entry(mapping, entry, value);
}

PSHM_HOT int pshm_get_value(struct pshm_mapping *mapping, uint32_t slot, const struct pshm_key *key,
                            unsigned scope_mask, struct pshm_value *value)
{
    if (slot > pshm_get_job_slot(mapping))
        return -ENOENT;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct slot_read slot_read;
        int rc = try_get_value(mapping, slot, key, scope_mask, &slot_read, value);

        if (is_version_unchanged(&slot_read))
            return rc;
        if (rc == 0)
            pshm_value_clear(value);
    }
    return -EAGAIN;
}

bool pshm_is_in_job_map(struct pshm_mapping *mapping, uint32_t rank, const struct pshm_key *key)
{
    struct record job_data;

    return key->value != 0 || read_job_data(mapping, rank, &job_data) < 0 ||
           find_entry(&job_data, key->offset, PSHM_SCOPE_INTERNAL);
}

int pshm_get_by_name(struct pshm_mapping *mapping, uint32_t slot, const char *key,
                     unsigned scope_mask, struct pshm_value *value)
{
    struct pshm_hashed_string string = pshm_hash_string(key);
    struct pshm_key name;
    int rc = pshm_find_name(mapping, PSHM_KEYS, &string, &name);

    return rc < 0 ? rc : pshm_get_value(mapping, slot, &name, scope_mask, value);
}

static void clear_item_values(struct pshm_items *items)
{
    while (items->count > 0)
        pshm_value_clear(&items->items[--items->count].value);
}

void pshm_items_clear(struct pshm_items *items)
{
    clear_item_values(items);
    free(items->items);
    *items = (struct pshm_items){};
}

/* Appends the value of `entry`, or else the cell of `column` for `slot`. */
static int add_item(struct pshm_mapping *mapping, uint32_t slot, const struct pshm_entry *entry,
                    const struct pshm_column *column, struct pshm_items *items)
{
    if (PSHM_RESERVE(items->items, items->capacity, items->count + 1) < 0)
        return -ENOMEM;

    struct pshm_item *item = &items->items[items->count];
    // cppcheck-suppress nullPointer ; every caller gives one of the two
    int rc = pshm_read_name(mapping, entry ? entry->key : column->key, &item->key);
    if (rc < 0)
        return rc;
    item->scope_mask = entry ? entry->scope_mask : PSHM_SCOPE_INTERNAL;
    rc = entry ? copy_entry(mapping, entry, &item->value)
               : copy_cell(mapping, column, slot, &item->value);
    if (rc == 0)
        items->count++;
    return rc;
}

/* Appends the part of a rank's job map that its record does not override. */
static int list_job_map(struct pshm_mapping *mapping, uint32_t rank, const struct record *record,
                        struct pshm_items *items)
{
    struct record job_data;
    int rc = read_job_data(mapping, rank, &job_data);

    for (uint32_t i = 0; rc == 0 && i < mapping->header->column_count; i++) {
        const struct pshm_column *column = get_column(mapping, i);

        if (!column)
            return -errno;
        if (!find_entry(record, column->key, PSHM_SCOPE_INTERNAL) &&
            !find_entry(&job_data, column->key, PSHM_SCOPE_INTERNAL))
            rc = add_item(mapping, rank, nullptr, column, items);
    }
    for (uint32_t i = 0; rc == 0 && i < job_data.count; i++)
        if (!find_entry(record, job_data.entries[i].key, PSHM_SCOPE_INTERNAL))
            rc = add_item(mapping, rank, &job_data.entries[i], nullptr, items);
    return rc;
}

static int try_list_values(struct pshm_mapping *mapping, uint32_t slot,
                           const struct slot_read *slot_read, struct pshm_items *items)
{
    const struct record *record = &slot_read->record;
    int rc =
        includes_job_map(mapping, slot, slot_read) ? list_job_map(mapping, slot, record, items) : 0;

    for (uint32_t i = 0; rc == 0 && i < record->count && is_version_unchanged(slot_read); i++)
        if (record->entries[i].scope_mask & slot_read->scope_mask)
            rc = add_item(mapping, slot, &record->entries[i], nullptr, items);
    return rc;
}

int pshm_list_values(struct pshm_mapping *mapping, uint32_t slot, unsigned scope_mask,
                     struct pshm_items *items)
{
    clear_item_values(items);
    if (slot > pshm_get_job_slot(mapping))
        return 0;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct slot_read slot_read;
        int rc = begin_read(mapping, slot, scope_mask, &slot_read);

        if (rc == 0)
            rc = try_list_values(mapping, slot, &slot_read, items);

        bool consistent = is_version_unchanged(&slot_read);
        if (!consistent || rc < 0)
            clear_item_values(items);
        if (consistent)
            return rc;
    }
    return -EAGAIN;
}

size_t pshm_get_packed_size(const struct pshm_value *value)
{
    uint64_t hash;

    if (value->size <= sizeof(hash))
        return 0;

    size_t size = value->size - sizeof(hash);
    memcpy(&hash, (const char *)value->bytes + size, sizeof(hash));
    return pshm_hash_bytes(value->bytes, size).hash == hash ? size : 0;
}
