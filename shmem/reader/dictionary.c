#include "shmem/reader/dictionary.h"

#include <errno.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct pshm_hashed_string pshm_hash_bytes(const void *bytes, size_t length)
{
    return (struct pshm_hashed_string){
        .bytes = bytes, .length = length, .hash = XXH3_64bits(bytes, length)};
}

int pshm_read_name(struct pshm_mapping *mapping, uint64_t offset, struct pshm_key *key)
{
    const struct pshm_name *name = pshm_mapping_resolve(mapping, offset, sizeof(*name));

    if (!name)
        return -errno;

    uint32_t length = name->length;
    if (!pshm_mapping_resolve(mapping, offset, sizeof(*name) + length + 1))
        return -errno;
    if (name->text[length] != '\0')
        return -EBADMSG;
    *key = (struct pshm_key){
        .offset = offset, .text = name->text, .length = length, .value = name->value};
    return 0;
}

int pshm_search_dictionary(struct pshm_mapping *mapping, uint64_t offset,
                           const struct pshm_hashed_string *string, struct pshm_key *key)
{
    if (offset == 0)
        return -ENOENT;

    const struct pshm_dictionary *dictionary =
        pshm_mapping_resolve(mapping, offset, sizeof(*dictionary));
    if (!dictionary)
        return -errno;

    uint64_t capacity = dictionary->capacity;
    if (capacity > PSHM_MAX_SIZE)
        return -EBADMSG;
    if (!pshm_mapping_resolve(mapping, offset, sizeof(*dictionary) + capacity * sizeof(uint64_t)))
        return -errno;

    for (uint64_t probe = 0; probe < capacity; probe++) {
        uint64_t bucket = atomic_load_explicit(
            &dictionary->buckets[(string->hash + probe) & (capacity - 1)], memory_order_acquire);

        if (bucket == 0)
            return -ENOENT;
        if ((bucket ^ string->hash) & ~PSHM_BUCKET_OFFSET_MASK)
            continue;

        int rc = pshm_read_name(mapping, bucket & PSHM_BUCKET_OFFSET_MASK, key);
        if (rc < 0 || (key->length == string->length &&
                       memcmp(key->text, string->bytes, string->length) == 0))
            return rc;
    }
    return -EBADMSG;
}

PSHM_HOT int pshm_find_name(struct pshm_mapping *mapping, enum pshm_dictionary_id id,
                            const struct pshm_hashed_string *string, struct pshm_key *key)
{
    int rc = pshm_search_dictionary(
        mapping, atomic_load_explicit(&mapping->header->dictionaries[id], memory_order_acquire),
        string, key);

    /* If remapping fails, the job map's names are still in the initial dictionary. */
    if (rc < 0 && rc != -ENOENT && rc != -EBADMSG &&
        pshm_search_dictionary(mapping, mapping->first_dictionaries[id], string, key) == 0)
        return 0;
    return rc;
}
