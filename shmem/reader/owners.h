/* The index from a key to the ranks that may have it. The lookups are thread-safe. */
#pragma once

#include "shmem/reader/dictionary.h"

/* Ranks `first` to `end` - 1. */
struct pshm_rank_range {
    uint32_t first;
    uint32_t end;
};

static inline bool pshm_range_contains(struct pshm_rank_range range, uint32_t rank)
{
    return rank >= range.first && rank < range.end;
}

static inline struct pshm_rank_range pshm_unpack_range(uint64_t packed)
{
    return (struct pshm_rank_range){(uint32_t)packed, (uint32_t)(packed >> 32)};
}

/* Extends a range in the form of struct pshm_key_owners to include `rank`. Single writer only. */
void pshm_widen_range(_Atomic uint64_t *packed, uint32_t rank);

/* The index entry of the key at `key_offset`. NULL if the segment has no index, or if the entry
 * cannot be read. */
const struct pshm_key_owners *pshm_get_key_owners(struct pshm_mapping *mapping,
                                                  uint64_t key_offset);

/* A range that includes every rank with a value for `key`, qualified or not. It is all ranks if the
 * key is not indexed. */
struct pshm_rank_range pshm_find_owners(struct pshm_mapping *mapping, const char *key);
