#include "shmem/reader/owners.h"

#include <sys/param.h>

void pshm_widen_range(_Atomic uint64_t *packed, uint32_t rank)
{
    struct pshm_rank_range range =
        pshm_unpack_range(atomic_load_explicit(packed, memory_order_relaxed));

    if (pshm_range_contains(range, rank))
        return;

    uint64_t first = range.end == 0 ? rank : MIN(range.first, rank);
    uint64_t end = MAX(range.end, rank + 1);
    atomic_store_explicit(packed, end << 32 | first, memory_order_release);
}

const struct pshm_key_owners *pshm_get_key_owners(struct pshm_mapping *mapping, uint64_t key_offset)
{
    constexpr uint64_t SIZE = sizeof(struct pshm_key_owners);

    if (!(mapping->header->optional_features & PSHM_FEATURE_KEY_OWNERS))
        return nullptr;
    return pshm_mapping_try_resolve(mapping, key_offset - SIZE, SIZE + sizeof(struct pshm_name));
}

struct pshm_rank_range pshm_find_owners(struct pshm_mapping *mapping, const char *key)
{
    struct pshm_hashed_string string = pshm_hash_string(key);
    struct pshm_key name;
    int rc = pshm_find_name(mapping, PSHM_KEYS, &string, &name);

    /* Without the index, the key of a qualified value has no name of its own. */
    if (rc == -ENOENT && mapping->header->optional_features & PSHM_FEATURE_KEY_OWNERS)
        return (struct pshm_rank_range){};

    const struct pshm_key_owners *owners =
        rc == 0 && name.value == 0 ? pshm_get_key_owners(mapping, name.offset) : nullptr;
    if (!owners)
        return (struct pshm_rank_range){0, mapping->rank_count};

    struct pshm_rank_range range =
        pshm_unpack_range(atomic_load_explicit(&owners->range, memory_order_acquire));
    range.end = MIN(range.end, mapping->rank_count);
    return range;
}
