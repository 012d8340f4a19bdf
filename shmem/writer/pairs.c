#include "shmem/writer/pairs.h"

#include <errno.h>

#include "shmem/reader/pairs.h"
#include "shmem/writer/internal.h"

int pshm_writer_create_pairs(struct pshm_writer *writer, struct pshm_pairs **pairs)
{
    struct pshm_allocator *allocator = &writer->allocator;
    uint64_t offset;

    if (!writer->pairs) {
        int rc = pshm_allocator_allocate(allocator, sizeof(*writer->pairs), &offset);

        if (rc < 0)
            return rc;
        writer->pairs = memset(pshm_allocator_resolve(allocator, offset), 0, sizeof(**pairs));
        atomic_thread_fence(memory_order_release);
        writer->slots[pshm_get_job_slot(&allocator->mapping)].job_data = offset;
    }
    *pairs = writer->pairs;
    return 0;
}

int pshm_writer_reserve_pairs(struct pshm_writer *writer, uint64_t count)
{
    return pshm_dictionary_reserve(&writer->allocator, &writer->pairs->index,
                                   writer->pairs->count + count);
}

/* Readers of the old value then retry, so its bytes may be reused. */
static void release_pair(struct pshm_writer *writer, const struct pshm_key *old)
{
    writer->pairs->version++;
    writer->allocator.header->changes++;
    writer->pairs->bytes -= (uint64_t)old->length + old->value;
    pshm_allocator_free(&writer->allocator, old->offset,
                        pshm_get_pair_size(old->length, old->value));
}

int pshm_writer_put_pair(struct pshm_writer *writer, const struct pshm_hashed_string *key,
                         const char *value, uint32_t value_length)
{
    struct pshm_allocator *allocator = &writer->allocator;
    struct pshm_pairs *pairs = writer->pairs;
    struct pshm_key old = {};
    bool is_new = pshm_search_dictionary(&allocator->mapping, pairs->index, key, &old) < 0;
    uint64_t offset = 0;

    if (!is_new && old.value == value_length &&
        memcmp(old.text + old.length + 1, value, value_length) == 0)
        return 0;

    int rc = is_new ? pshm_writer_reserve_pairs(writer, 1) : 0;
    if (rc == 0)
        rc = pshm_allocator_allocate(
            allocator, pshm_get_pair_size((uint32_t)key->length, value_length), &offset);
    if (rc < 0)
        return rc;

    char *stored = pshm_write_name(allocator, offset, key, value_length);
    *(char *)mempcpy(stored, value, value_length) = '\0';
    pshm_dictionary_link(allocator, pairs->index, key->hash, is_new ? 0 : old.offset, offset);
    pairs->count += is_new;
    pairs->bytes += key->length + value_length;
    if (!is_new)
        release_pair(writer, &old);
    return 0;
}
