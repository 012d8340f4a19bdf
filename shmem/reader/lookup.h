/* Value lookup. Any thread of any process may call these concurrently with the writer; they take no
 * lock and do not write to the segment.
 *
 * Besides the errors named below they return -EBADMSG for a corrupt segment, -ENOMEM, and -EAGAIN
 * if the writer replaced the slot's record during every retry. */
#pragma once

#include "shmem/format/value.h"
#include "shmem/reader/dictionary.h"

/* Flags for a scope_mask, in addition to enum pshm_scope. */
/* Selects LOCAL if the slot's rank runs on this node, otherwise REMOTE. */
constexpr int PSHM_SCOPE_BY_LOCALITY = 0x10;
/* Also reads invalidated scopes, whose values may be stale. */
constexpr int PSHM_INCLUDE_INVALIDATED = 0x20;

struct pshm_item {
    struct pshm_key key;
    struct pshm_value value;
    uint8_t scope_mask;
};

struct pshm_items {
    struct pshm_item *items;
    size_t count;
    size_t capacity;
};

/* Gets the value of `key` from the first scope in `scope_mask` that has one: INTERNAL, with the job
 * map, then LOCAL, then REMOTE. Returns -ENOENT if none does. Release it with
 * pshm_value_clear(). */
int pshm_get_value(struct pshm_mapping *mapping, uint32_t slot, const struct pshm_key *key,
                   unsigned scope_mask, struct pshm_value *value);

/* pshm_get_value() of a key given as a string. */
int pshm_get_by_name(struct pshm_mapping *mapping, uint32_t slot, const char *key,
                     unsigned scope_mask, struct pshm_value *value);

/* Whether the job map contains `key` for `rank`. Such a key cannot be deleted. */
bool pshm_is_in_job_map(struct pshm_mapping *mapping, uint32_t rank, const struct pshm_key *key);

/* Replaces the contents of `items`, which starts zero-initialized, with a consistent copy of the
 * slot's values in `scope_mask`. */
int pshm_list_values(struct pshm_mapping *mapping, uint32_t slot, unsigned scope_mask,
                     struct pshm_items *items);

void pshm_items_clear(struct pshm_items *items);

/* Low-level accessors. Their results point into the segment, and are consistent only if the slot's
 * version is unchanged afterwards. */
int pshm_read_record(struct pshm_mapping *mapping, uint64_t offset,
                     const struct pshm_entry **entries, uint32_t *count);
int pshm_read_entry(struct pshm_mapping *mapping, const struct pshm_entry *entry,
                    struct pshm_value *value);

/* The lower bound of `key` in `entries`. */
static inline size_t pshm_find_first_entry(const struct pshm_entry *entries, size_t count,
                                           uint64_t key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (entries[middle].key < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The index of the column cell for the rank of `slot`. */
static inline uint32_t pshm_get_cell_index(enum pshm_column_layout layout,
                                           const struct pshm_slot *slot)
{
    if (layout == PSHM_LAYOUT_BY_NODE)
        return slot->node;
    return layout == PSHM_LAYOUT_BY_LOCAL_RANK ? slot->local_rank : 0;
}

/* The payload size of a PSHM_ENCODING_PACKED value, or 0 if the payload does not match its hash.
 * libpmix unpacks it without validation. */
size_t pshm_get_packed_size(const struct pshm_value *value);
