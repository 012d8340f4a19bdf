/* Adding names. A dictionary that is half full is replaced by one of at least twice the capacity.
 * The old one is never freed, since a reader may still be in it; all old ones together are smaller
 * than the current one. */
#include <errno.h>

#include "shmem/writer/internal.h"
#include "shmem/writer/writer.h"

constexpr int INITIAL_CAPACITY = 32;

void pshm_dictionary_link(const struct pshm_allocator *allocator, uint64_t dictionary_offset,
                          uint64_t hash, uint64_t old_name, uint64_t name)
{
    struct pshm_dictionary *dictionary = pshm_allocator_resolve(allocator, dictionary_offset);
    uint64_t mask = dictionary->capacity - 1;
    uint64_t index = hash & mask;

    while ((dictionary->buckets[index] & PSHM_BUCKET_OFFSET_MASK) != old_name)
        index = (index + 1) & mask;
    atomic_store_explicit(&dictionary->buckets[index], (hash & ~PSHM_BUCKET_OFFSET_MASK) | name,
                          memory_order_release);
}

int pshm_dictionary_reserve(struct pshm_allocator *allocator, _Atomic uint64_t *root,
                            uint64_t name_count)
{
    const struct pshm_dictionary *old = *root ? pshm_allocator_resolve(allocator, *root) : nullptr;
    uint64_t capacity = old ? old->capacity : INITIAL_CAPACITY;

    if (old && 2 * name_count <= capacity)
        return 0;
    while (2 * name_count > capacity)
        capacity *= 2;

    uint64_t size = sizeof(*old) + capacity * sizeof(old->buckets[0]);
    uint64_t offset;
    int rc = pshm_allocator_allocate(allocator, size, &offset);
    if (rc < 0)
        return rc;

    struct pshm_dictionary *dictionary = memset(pshm_allocator_resolve(allocator, offset), 0, size);
    dictionary->capacity = capacity;
    for (uint64_t i = 0; old && i < old->capacity; i++) {
        uint64_t name = old->buckets[i] & PSHM_BUCKET_OFFSET_MASK;
        struct pshm_key key;

        if (name != 0 && pshm_read_name(&allocator->mapping, name, &key) == 0)
            pshm_dictionary_link(allocator, offset, pshm_hash_bytes(key.text, key.length).hash, 0,
                                 name);
    }
    atomic_store_explicit(root, offset, memory_order_release);
    return 0;
}

char *pshm_write_name(const struct pshm_allocator *allocator, uint64_t offset,
                      const struct pshm_hashed_string *name, uint32_t value)
{
    struct pshm_name *stored = pshm_allocator_resolve(allocator, offset);
    char *end = mempcpy(stored->text, name->bytes, name->length);

    stored->length = (uint32_t)name->length;
    stored->value = value;
    *end = '\0';
    return end + 1;
}

int pshm_writer_intern(struct pshm_writer *writer, enum pshm_dictionary_id id,
                       const struct pshm_hashed_string *name, uint32_t value, struct pshm_key *key)
{
    struct pshm_allocator *allocator = &writer->allocator;
    int rc = pshm_find_name(&allocator->mapping, id, name, key);

    if (rc != -ENOENT)
        return rc < 0 ? pshm_fail(allocator->error, rc, "the segment's dictionary is corrupt") : 0;

    _Atomic uint64_t *root = &allocator->header->dictionaries[id];
    uint64_t prefix_size = id == PSHM_KEYS ? sizeof(struct pshm_key_owners) : 0;
    uint64_t offset = 0;
    rc = pshm_dictionary_reserve(allocator, root, writer->name_counts[id] + 1);
    /* Records are sorted by the offsets of their keys, so a new key then goes at the end. */
    if (rc == 0)
        rc = pshm_allocator_append(
            allocator, prefix_size + sizeof(struct pshm_name) + name->length + 1, &offset);
    if (rc < 0)
        return rc;
    memset(pshm_allocator_resolve(allocator, offset), 0, prefix_size);
    offset += prefix_size;
    (void)pshm_write_name(allocator, offset, name, value);
    pshm_dictionary_link(allocator, *root, name->hash, 0, offset);
    writer->name_counts[id]++;
    return pshm_read_name(&allocator->mapping, offset, key);
}
