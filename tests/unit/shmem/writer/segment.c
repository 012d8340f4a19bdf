/* The writer and the reader, one behaviour at a time. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shmem/util/cleanup.h"
#include "shmem/writer/internal.h"
#include "tests/unit/shmem/fixture.h"

static char payload[1 << 20];

static int set_up(void **state)
{
    static struct fixture fixture;

    fixture_open(&fixture, 4, 0, 0);
    *state = &fixture;
    return 0;
}

static int tear_down(void **state)
{
    fixture_close(*state);
    return 0;
}

static void test_empty_and_null_values_differ(void **state)
{
    commit_value(*state, 0, "null", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string(nullptr)));
    commit_value(*state, 0, "empty", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string("")));
    commit_value(*state, 0, "", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_bytes(nullptr, 0)));
    assert_get(*state, 0, "null", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string(nullptr)));
    assert_get(*state, 0, "empty", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string("")));
    assert_get(*state, 0, "", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_bytes(nullptr, 0)));
    assert_get(*state, 1, "empty", PSHM_SCOPE_LOCAL, nullptr);
    assert_get(*state, 99, "empty", PSHM_SCOPE_LOCAL, nullptr);
}

static void test_transaction_is_atomic(void **state)
{
    struct fixture *fixture = *state;

    commit_value(fixture, 0, "a", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_string("old")));
    commit_value(fixture, 0, "b", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_string("old")));

    uint64_t initial = get_used_bytes(fixture);
    for (int commits = 0; commits < 2; commits++) {
        pshm_writer_begin(fixture->writer, 0);
        assert_int_equal(pshm_writer_put_by_name(fixture->writer, "a", PSHM_SCOPE_REMOTE,
                                                 ADDRESS_OF(make_string("new"))),
                         0);
        assert_int_equal(pshm_writer_put_by_name(fixture->writer, "b", PSHM_SCOPE_REMOTE,
                                                 ADDRESS_OF(make_string("new"))),
                         0);
        assert_get(fixture, 0, "a", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_string("old")));
        (commits ? pshm_writer_commit : pshm_writer_abort)(fixture->writer);
        assert_get(fixture, 0, "a", PSHM_SCOPE_REMOTE,
                   ADDRESS_OF(make_string(commits ? "new" : "old")));
        assert_get(fixture, 0, "b", PSHM_SCOPE_REMOTE,
                   ADDRESS_OF(make_string(commits ? "new" : "old")));
        assert_int_equal(get_used_bytes(fixture), initial);
    }
}

static void test_equal_value_is_stored_once(void **state)
{
    struct fixture *fixture = *state;

    commit_value(fixture, 0, "k", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_bytes(payload, 5000)));

    uint64_t initial = get_used_bytes(fixture);
    commit_value(fixture, 0, "k", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_bytes(payload, 5000)));

    uint64_t version = fixture->reader.slots[0].version;
    commit_value(fixture, 0, "k", PSHM_SCOPE_LOCAL | PSHM_SCOPE_REMOTE,
                 ADDRESS_OF(make_bytes(payload, 5000)));
    assert_int_equal(get_used_bytes(fixture), initial);
    assert_int_equal(fixture->reader.slots[0].version, version);
}

static void test_remote_keys_of_local_peer_are_hidden(void **state)
{
    struct fixture *fixture = *state;

    pshm_writer_set_access_mode(fixture->writer, 0, PSHM_ACCESS_NO_SOCKET);
    for (uint32_t rank = 0; rank < 2; rank++) {
        commit_value(fixture, rank, "remote", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_uint32(1)));
        commit_value(fixture, rank, "local", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_uint32(2)));
    }
    assert_get(fixture, 0, "remote", PSHM_SCOPE_BY_LOCALITY, nullptr);
    assert_get(fixture, 0, "local", PSHM_SCOPE_BY_LOCALITY, ADDRESS_OF(make_uint32(2)));
    assert_get(fixture, 1, "remote", PSHM_SCOPE_BY_LOCALITY, ADDRESS_OF(make_uint32(1)));
    assert_get(fixture, 1, "local", PSHM_SCOPE_BY_LOCALITY, nullptr);
}

static void test_invalidated_scopes_are_not_read(void **state)
{
    struct fixture *fixture = *state;

    commit_value(fixture, 0, "put", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_uint32(1)));
    commit_value(fixture, 0, "job data", PSHM_SCOPE_INTERNAL, ADDRESS_OF(make_uint32(2)));
    pshm_writer_invalidate(fixture->writer, 0, PSHM_SCOPE_LOCAL | PSHM_SCOPE_REMOTE);
    assert_get(fixture, 0, "put", PSHM_ALL_SCOPES, nullptr);
    assert_get(fixture, 0, "job data", PSHM_ALL_SCOPES, ADDRESS_OF(make_uint32(2)));
    assert_get(fixture, 0, "put", PSHM_SCOPE_REMOTE | PSHM_INCLUDE_INVALIDATED,
               ADDRESS_OF(make_uint32(1)));
    assert_int_equal(fixture->reader.header->counters.invalidated, 1);
}

static void test_reader_maps_growth_after_writer_is_destroyed(void **state)
{
    struct fixture *fixture = *state;
    char key[16];

    for (size_t i = 0; i < 2000; i++) {
        (void)snprintf(key, sizeof(key), "key%zu", i);
        commit_value(fixture, i % 4, key, PSHM_SCOPE_REMOTE,
                     ADDRESS_OF(make_bytes(payload, i * 7)));
        if (i % 100 == 0)
            assert_get(fixture, i % 4, key, PSHM_SCOPE_REMOTE,
                       ADDRESS_OF(make_bytes(payload, i * 7)));
    }
    commit_value(fixture, 0, "last", PSHM_SCOPE_REMOTE,
                 ADDRESS_OF(make_bytes(payload, sizeof(payload))));
    pshm_writer_destroy(PSHM_TAKE(fixture->writer, nullptr));
    for (size_t i = 0; i < 2000; i++) {
        (void)snprintf(key, sizeof(key), "key%zu", i);
        assert_get(fixture, i % 4, key, PSHM_SCOPE_REMOTE, ADDRESS_OF(make_bytes(payload, i * 7)));
    }
    assert_get(fixture, 0, "last", PSHM_SCOPE_REMOTE,
               ADDRESS_OF(make_bytes(payload, sizeof(payload))));
    assert_true(fixture->reader.region_count > 3);
}

static void test_growing_value_uses_bounded_memory(void **state)
{
    struct fixture *fixture = *state;

    for (size_t size = 1; size <= 200000; size += 37)
        commit_value(fixture, 0, "k", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_bytes(payload, size)));
    /* The values add up to 540 MB. */
    assert_true(pshm_mapping_get_size(&fixture->reader) <= 16 * 200000);
}

static void test_file_size_limit_is_an_error_not_a_signal(void **state)
{
    struct fixture *fixture = *state;
    struct rlimit initial;

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &initial), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, initial.rlim_max}), 0);
    pshm_writer_begin(fixture->writer, 0);

    int rc = pshm_writer_put_by_name(fixture->writer, "k", PSHM_SCOPE_REMOTE,
                                     ADDRESS_OF(make_bytes(payload, sizeof(payload))));
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &initial), 0);
    pshm_writer_abort(fixture->writer);
    assert_int_equal(rc, -EFBIG);
    assert_non_null(strstr(fixture->error.text, "ulimit -f"));
    commit_value(fixture, 0, "k", PSHM_SCOPE_REMOTE,
                 ADDRESS_OF(make_bytes(payload, sizeof(payload))));
}

static void test_reader_descriptor_is_read_only(void **state)
{
    const struct fixture *fixture = *state;
    int fd = pshm_writer_get_fd(fixture->writer);

    assert_true(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED);
    assert_int_equal(mprotect((void *)fixture->reader.header, 4096, PROT_READ | PROT_WRITE), -1);
    assert_int_equal(ftruncate(fd, 0), -1);
    assert_int_equal(ftruncate(fixture->writer->allocator.fd, 0), -1);
}

/* Opens a copy of the segment that is truncated to `size` and has one byte changed. */
static int open_corrupt_copy(const struct fixture *fixture, size_t size, size_t offset,
                             uint8_t flipped_bits)
{
    PSHM_AUTO_CLOSE int fd = memfd_create("copy", MFD_CLOEXEC);
    uint8_t byte = ((const uint8_t *)fixture->reader.header)[offset] ^ flipped_bits;
    struct pshm_mapping mapping;
    struct pshm_error error;

    assert_int_equal(write(fd, fixture->reader.header, size), size);
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);

    int rc = pshm_mapping_open(&mapping, fd, &error);
    if (rc == 0)
        pshm_mapping_close(&mapping);
    return rc;
}

static void test_each_invalid_header_has_its_errno(void **state)
{
#define FIELD(name) offsetof(struct pshm_header, name)
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(optional_features), 1), 0);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(magic), 1), -EMEDIUMTYPE);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(version), 2), -EPROTONOSUPPORT);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(required_features), 2),
                     -EPROTONOSUPPORT);
    assert_int_equal(open_corrupt_copy(*state, 100, 0, 0), -ENODATA);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE - 1, 0, 0), -ENODATA);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(encoded_size) + 3, 1), -EBADMSG);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(slots), 1), -EBADMSG);
    assert_int_equal(open_corrupt_copy(*state, PSHM_GRANULE, FIELD(rank_count) + 2, 1), -EBADMSG);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_empty_and_null_values_differ),
        TEST(test_transaction_is_atomic),
        TEST(test_equal_value_is_stored_once),
        TEST(test_remote_keys_of_local_peer_are_hidden),
        TEST(test_invalidated_scopes_are_not_read),
        TEST(test_reader_maps_growth_after_writer_is_destroyed),
        TEST(test_growing_value_uses_bounded_memory),
        TEST(test_file_size_limit_is_an_error_not_a_signal),
        TEST(test_reader_descriptor_is_read_only),
        TEST(test_each_invalid_header_has_its_errno),
    };

    for (size_t i = 0; i < sizeof(payload); i++)
        payload[i] = (char)(i % 251);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
