/* A put copies its value straight into the segment, where nothing points to it yet. The allocator
 * keeps headroom for the new record, so a commit cannot fail. */
#include <sys/param.h>

#include "shmem/reader/owners.h"
#include "shmem/util/array.h"
#include "shmem/util/cleanup.h"
#include "shmem/writer/internal.h"
#include "shmem/writer/writer.h"

struct entry_list {
    const struct pshm_entry *entries;
    uint32_t count;
};

static struct entry_list skip_entries(struct entry_list list, size_t count)
{
    return count < list.count
               ? (struct entry_list){list.entries + count, (uint32_t)(list.count - count)}
               : (struct entry_list){};
}

static struct entry_list get_committed_entries(struct pshm_writer *writer)
{
    struct entry_list list;

    /* This fails only if the server's own user has corrupted the segment. The list is then empty.
     */
    (void)pshm_read_record(&writer->allocator.mapping,
                           writer->slots[writer->transaction.slot].record, &list.entries,
                           &list.count);
    return list;
}

static struct entry_list get_new_entries(const struct pshm_writer *writer)
{
    return (struct entry_list){writer->transaction.entries, (uint32_t)writer->transaction.count};
}

/* The committed entries that the new ones replace. */
static struct entry_list get_replaced_entries(struct pshm_writer *writer)
{
    return skip_entries(get_committed_entries(writer), writer->transaction.unchanged_count);
}

static bool is_value_shared(const struct pshm_entry *entry, struct entry_list users)
{
    for (size_t i = 0; i < users.count && users.entries[i].key == entry->key; i++)
        if (users.entries[i].encoding != PSHM_ENCODING_INLINE &&
            users.entries[i].data == entry->data)
            return true;
    return false;
}

/* Frees the value of each of `dropped` unless one of `users` points to it too. */
static void free_values(struct pshm_writer *writer, struct entry_list dropped,
                        struct entry_list users)
{
    for (size_t i = 0; i < dropped.count; i++) {
        const struct pshm_entry *entry = &dropped.entries[i];

        if (entry->encoding == PSHM_ENCODING_INLINE || entry->size == 0)
            continue;
        if (users.count > 1 && users.entries[1].key < entry->key)
            users =
                skip_entries(users, pshm_find_first_entry(users.entries, users.count, entry->key));
        else if (users.count > 0 && users.entries->key < entry->key)
            users = skip_entries(users, 1);
        if (!is_value_shared(entry, users))
            pshm_allocator_free(&writer->allocator, entry->data, entry->size);
    }
}

/* Readers of the slot's earlier state then retry, so its bytes may be reused. */
static void increment_version(struct pshm_writer *writer, struct pshm_slot *slot)
{
    _Atomic uint64_t *changes = &writer->allocator.header->changes;

    atomic_store_explicit(&slot->version, slot->version + 1, memory_order_release);
    atomic_store_explicit(changes, *changes + 1, memory_order_release);
    atomic_thread_fence(memory_order_release);
}

/* Whether the transaction only adds entries to the end of `old`, whose block has capacity for them.
 */
static bool can_append(struct pshm_writer *writer, struct entry_list old, uint32_t new_count)
{
    const struct pshm_transaction *transaction = &writer->transaction;
    struct entry_list replaced = skip_entries(old, transaction->unchanged_count);
    uint64_t size = pshm_get_block_size(new_count);

    return old.count > 0 && new_count > old.count && size == pshm_get_block_size(old.count) &&
           pshm_mapping_try_resolve(&writer->allocator.mapping,
                                    writer->slots[transaction->slot].record, size) &&
           (replaced.count == 0 || memcmp(replaced.entries, transaction->entries,
                                          replaced.count * sizeof(*replaced.entries)) == 0);
}

static void append_entries(struct pshm_writer *writer, uint32_t old_count, uint32_t new_count)
{
    const struct pshm_transaction *transaction = &writer->transaction;
    struct pshm_slot *slot = &writer->slots[transaction->slot];
    struct pshm_record *record = pshm_allocator_resolve(&writer->allocator, slot->record);

    memcpy(record->entries + old_count,
           transaction->entries + (old_count - transaction->unchanged_count),
           (new_count - old_count) * sizeof(*record->entries));
    atomic_store_explicit(&record->count, new_count, memory_order_release);
    increment_version(writer, slot);
}

static void replace_record(struct pshm_writer *writer, struct entry_list old, uint32_t new_count)
{
    const struct pshm_transaction *transaction = &writer->transaction;
    struct pshm_slot *slot = &writer->slots[transaction->slot];
    uint64_t old_offset = slot->record;
    uint64_t offset = 0;

    if (new_count > 0) {
        (void)pshm_allocator_allocate(&writer->allocator, pshm_get_block_size(new_count), &offset);

        struct pshm_record *record = pshm_allocator_resolve(&writer->allocator, offset);
        *record = (struct pshm_record){.count = new_count};
        if (transaction->unchanged_count > 0)
            memcpy(record->entries, old.entries,
                   transaction->unchanged_count * sizeof(*old.entries));
        memcpy(record->entries + transaction->unchanged_count, transaction->entries,
               transaction->count * sizeof(*old.entries));
    }
    atomic_store_explicit(&slot->record, offset, memory_order_release);
    increment_version(writer, slot);

    free_values(writer, skip_entries(old, transaction->unchanged_count), get_new_entries(writer));
    if (old.count > 0)
        pshm_allocator_free(&writer->allocator, old_offset, pshm_get_block_size(old.count));
}

void pshm_writer_begin(struct pshm_writer *writer, uint32_t slot)
{
    writer->transaction.slot = slot;
    writer->transaction.unchanged_count = UINT32_MAX;
    writer->transaction.count = 0;
}

uint32_t pshm_writer_get_open_slot(const struct pshm_writer *writer)
{
    return writer->transaction.slot;
}

void pshm_writer_commit(struct pshm_writer *writer)
{
    struct pshm_transaction *transaction = &writer->transaction;

    writer->allocator.headroom = 0;
    if (PSHM_TAKE(transaction->has_changes, false)) {
        struct entry_list old = get_committed_entries(writer);

        transaction->unchanged_count = MIN(transaction->unchanged_count, old.count);

        uint32_t new_count = (uint32_t)(transaction->unchanged_count + transaction->count);
        if (can_append(writer, old, new_count))
            append_entries(writer, old.count, new_count);
        else
            replace_record(writer, old, new_count);
    }
    transaction->slot = PSHM_NO_SLOT;
}

void pshm_writer_abort(struct pshm_writer *writer)
{
    if (PSHM_TAKE(writer->transaction.has_changes, false))
        free_values(writer, get_new_entries(writer), get_replaced_entries(writer));
    pshm_writer_commit(writer);
}

/* Copies the committed entries from `key` on into the transaction, and reserves one more. */
static int prepare_put(struct pshm_writer *writer, uint64_t key)
{
    struct pshm_transaction *transaction = &writer->transaction;
    struct entry_list committed = get_committed_entries(writer);
    size_t end = MIN(transaction->unchanged_count, committed.count);
    size_t first = pshm_find_first_entry(committed.entries, end, key);
    size_t copy_count = end - first;

    if (PSHM_RESERVE(transaction->entries, transaction->capacity,
                     transaction->count + copy_count + 1) < 0)
        return pshm_fail_errno(writer->allocator.error, "cannot prepare a record");
    if (copy_count > 0) {
        memmove(transaction->entries + copy_count, transaction->entries,
                transaction->count * sizeof(*committed.entries));
        memcpy(transaction->entries, committed.entries + first,
               copy_count * sizeof(*committed.entries));
    }
    transaction->unchanged_count = (uint32_t)first;
    transaction->count += copy_count;
    writer->allocator.headroom = pshm_get_block_size(first + transaction->count + 1);
    return 0;
}

static void add_owner(struct pshm_writer *writer, uint64_t key, uint32_t slot)
{
    struct pshm_key_owners *owners =
        pshm_allocator_resolve(&writer->allocator, key - sizeof(*owners));

    if (slot < writer->allocator.mapping.rank_count)
        pshm_widen_range(&owners->range, slot);
}

int pshm_writer_add_owner(struct pshm_writer *writer, const char *key, uint32_t rank)
{
    struct pshm_hashed_string name = pshm_hash_string(key);
    struct pshm_key interned;
    int rc = pshm_writer_intern(writer, PSHM_KEYS, &name, 0, &interned);

    if (rc == 0)
        add_owner(writer, interned.offset, rank);
    return rc;
}

static bool has_equal_value(struct pshm_writer *writer, const struct pshm_entry *entry,
                            const struct pshm_value *value)
{
    struct pshm_value stored;

    return value && pshm_read_entry(&writer->allocator.mapping, entry, &stored) == 0 &&
           pshm_value_equal(&stored, value);
}

/* Removes the new entries from `first` to `end` - 1 whose scope mask is empty. */
static void remove_unused_entries(struct pshm_writer *writer, size_t first, size_t end)
{
    struct pshm_transaction *transaction = &writer->transaction;

    while (end-- > first) {
        struct pshm_entry *entry = &transaction->entries[end];

        if (entry->scope_mask != 0)
            continue;
        free_values(writer, (struct entry_list){entry, 1}, get_replaced_entries(writer));
        memmove(entry, entry + 1, (--transaction->count - end) * sizeof(*entry));
    }
}

int pshm_writer_put(struct pshm_writer *writer, uint64_t key, unsigned scope_mask,
                    const struct pshm_value *value)
{
    struct pshm_transaction *transaction = &writer->transaction;
    int rc = prepare_put(writer, key);

    if (rc < 0)
        return rc;

    struct pshm_entry *entries = transaction->entries;
    size_t first = pshm_find_first_entry(entries, transaction->count, key);
    size_t end = first;
    struct pshm_entry *equal = nullptr;
    unsigned occupied_mask = 0;
    for (; end < transaction->count && entries[end].key == key; end++) {
        occupied_mask |= entries[end].scope_mask;
        if (has_equal_value(writer, &entries[end], value))
            equal = &entries[end];
    }
    if (value ? equal && (equal->scope_mask & scope_mask) == scope_mask
              : !(occupied_mask & scope_mask))
        return 0;

    /* Either allocation also secures the headroom. */
    struct pshm_entry added = {.key = key, .scope_mask = (uint8_t)scope_mask};
    bool adds_entry = value && !equal;
    rc = adds_entry ? pshm_allocator_copy_value(&writer->allocator, value, &added)
                    : pshm_allocator_allocate(&writer->allocator, 0, &added.data);
    if (rc < 0)
        return rc;

    for (size_t i = first; i < end; i++)
        entries[i].scope_mask &= (uint8_t)~scope_mask;
    if (equal)
        equal->scope_mask |= (uint8_t)scope_mask;
    if (adds_entry) {
        memmove(&entries[end + 1], &entries[end], (transaction->count++ - end) * sizeof(added));
        entries[end] = added;
        add_owner(writer, key, transaction->slot);
    }
    remove_unused_entries(writer, first, end);
    transaction->has_changes = true;
    return 0;
}

int pshm_writer_put_by_name(struct pshm_writer *writer, const char *key, unsigned scope_mask,
                            const struct pshm_value *value)
{
    struct pshm_hashed_string name = pshm_hash_string(key);
    struct pshm_key interned;

    if (!value &&
        pshm_find_name(&writer->allocator.mapping, PSHM_KEYS, &name, &interned) == -ENOENT)
        return 0;

    int rc = pshm_writer_intern(writer, PSHM_KEYS, &name, 0, &interned);
    return rc < 0 ? rc : pshm_writer_put(writer, interned.offset, scope_mask, value);
}

void pshm_writer_invalidate(struct pshm_writer *writer, uint32_t slot, unsigned scope_mask)
{
    if (atomic_fetch_or(&writer->slots[slot].invalidated, (uint8_t)scope_mask) == 0)
        writer->allocator.header->counters.invalidated++;
    increment_version(writer, &writer->slots[slot]);
}
