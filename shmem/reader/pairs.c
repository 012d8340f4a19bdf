#include "shmem/reader/pairs.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

uint64_t pshm_get_pairs_offset(const struct pshm_mapping *mapping)
{
    return mapping->header->optional_features & PSHM_FEATURE_PAIRS
               ? mapping->slots[pshm_get_job_slot(mapping)].job_data
               : 0;
}

const struct pshm_pairs *pshm_get_pairs(struct pshm_mapping *mapping)
{
    uint64_t offset = pshm_get_pairs_offset(mapping);

    return offset ? pshm_mapping_resolve(mapping, offset, sizeof(struct pshm_pairs)) : nullptr;
}

const char *pshm_read_pair_value(struct pshm_mapping *mapping, const struct pshm_key *key)
{
    return pshm_mapping_resolve(mapping, key->offset, pshm_get_pair_size(key->length, key->value))
               ? key->text + key->length + 1
               : nullptr;
}

static ssize_t copy_value(struct pshm_mapping *mapping, const struct pshm_pairs *pairs,
                          const struct pshm_hashed_string *name, char *value, size_t capacity)
{
    struct pshm_key key;
    int rc = pshm_search_dictionary(
        mapping, atomic_load_explicit(&pairs->index, memory_order_acquire), name, &key);

    if (rc < 0)
        return rc;

    const char *stored = pshm_read_pair_value(mapping, &key);
    if (!stored)
        return -errno;
    *(char *)mempcpy(value, stored, MIN(key.value, capacity - 1)) = '\0';
    return key.value;
}

PSHM_HOT ssize_t pshm_get_pair(struct pshm_mapping *mapping, const char *key, char *value,
                               size_t capacity)
{
    const struct pshm_pairs *pairs = pshm_get_pairs(mapping);
    const struct pshm_hashed_string name = pshm_hash_string(key);

    if (!pairs)
        return pshm_get_pairs_offset(mapping) ? -errno : -ENOENT;
    for (;;) {
        uint64_t version = atomic_load_explicit(&pairs->version, memory_order_acquire);
        ssize_t length = copy_value(mapping, pairs, &name, value, capacity);

        atomic_thread_fence(memory_order_acquire);
        if (atomic_load_explicit(&pairs->version, memory_order_relaxed) == version)
            return length;
    }
}
