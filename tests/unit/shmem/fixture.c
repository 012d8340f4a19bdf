#include "tests/unit/shmem/fixture.h"

#include <errno.h>

void fixture_open(struct fixture *fixture, uint32_t rank_count, uint32_t node_count,
                  uint64_t max_size)
{
    const struct pshm_identity identity = {"unit", "0", "none", false, rank_count, node_count};
    const struct pshm_writer_options options = {.max_size = max_size};

    assert_int_equal(pshm_writer_create(&identity, &options, &fixture->error, &fixture->writer), 0);
    assert_int_equal(
        pshm_mapping_open(&fixture->reader, pshm_writer_get_fd(fixture->writer), &fixture->error),
        0);
}

void fixture_close(struct fixture *fixture)
{
    pshm_mapping_close(&fixture->reader);
    pshm_writer_destroy(fixture->writer);
}

struct pshm_value make_uint32(uint32_t number)
{
    return (struct pshm_value){
        .scalar = number, .size = 4, .type = TYPE_UINT32, .encoding = PSHM_ENCODING_INLINE};
}

struct pshm_value make_string(const char *text)
{
    return (struct pshm_value){.bytes = (void *)text,
                               .size = text ? (uint32_t)strlen(text) + 1 : 0,
                               .type = TYPE_STRING,
                               .encoding = PSHM_ENCODING_STRING};
}

struct pshm_value make_bytes(const void *bytes, size_t size)
{
    return (struct pshm_value){.bytes = size ? (void *)bytes : nullptr,
                               .size = (uint32_t)size,
                               .type = TYPE_BYTES,
                               .encoding = PSHM_ENCODING_BYTES};
}

void commit_value(struct fixture *fixture, uint32_t slot, const char *key, unsigned scope_mask,
                  const struct pshm_value *value)
{
    pshm_writer_begin(fixture->writer, slot);
    assert_int_equal(pshm_writer_put_by_name(fixture->writer, key, scope_mask, value), 0);
    pshm_writer_commit(fixture->writer);
}

void assert_get(struct fixture *fixture, uint32_t slot, const char *key, unsigned scope_mask,
                const struct pshm_value *expected)
{
    struct pshm_value found;

    assert_int_equal(pshm_get_by_name(&fixture->reader, slot, key, scope_mask, &found),
                     expected ? 0 : -ENOENT);
    if (!expected)
        return;
    assert_true(pshm_value_equal(&found, expected));
    pshm_value_clear(&found);
}

uint64_t get_used_bytes(const struct fixture *fixture)
{
    return fixture->reader.header->counters.bytes;
}

uint32_t get_random(unsigned *seed, uint32_t bound)
{
    return (uint32_t)rand_r(seed) % bound;
}
