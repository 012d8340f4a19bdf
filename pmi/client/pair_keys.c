#include "pmi/client/pair_keys.h"

#include <sys/param.h>

#include "shmem/reader/pairs.h"

static int copy_next_key(struct pshm_mapping *mapping, uint64_t offset, uint64_t *index, char *key,
                         size_t capacity)
{
    *key = '\0';
    if (offset == 0)
        return 0;

    const struct pshm_dictionary *dictionary =
        pshm_mapping_resolve(mapping, offset, sizeof(*dictionary));
    if (!dictionary)
        return -errno;

    uint64_t bucket_count = dictionary->capacity;
    if (bucket_count > PSHM_MAX_SIZE)
        return -EBADMSG;
    if (!pshm_mapping_resolve(mapping, offset,
                              sizeof(*dictionary) + bucket_count * sizeof(uint64_t)))
        return -errno;
    while (*index < bucket_count) {
        uint64_t bucket = dictionary->buckets[(*index)++];
        struct pshm_key name;

        if (bucket == 0)
            continue;

        int rc = pshm_read_name(mapping, bucket & PSHM_BUCKET_OFFSET_MASK, &name);
        if (rc == 0)
            *(char *)mempcpy(key, name.text, MIN(name.length, capacity - 1)) = '\0';
        return rc;
    }
    return 0;
}

int pshm_get_next_pair_key(struct pshm_mapping *mapping, uint64_t *index, char *key,
                           size_t capacity)
{
    const struct pshm_pairs *pairs = pshm_get_pairs(mapping);

    if (!pairs)
        return -EBADMSG;
    for (const uint64_t start = *index;; *index = start) {
        uint64_t version = pairs->version;
        int rc = copy_next_key(mapping, pairs->index, index, key, capacity);

        atomic_thread_fence(memory_order_acquire);
        if (pairs->version == version)
            return rc;
    }
}
