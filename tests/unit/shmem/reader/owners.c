/* The index from key to owners, and records that grow one commit at a time. */
#include "shmem/reader/owners.h"

#include <stdio.h>

#include "shmem/writer/internal.h"
#include "tests/unit/shmem/fixture.h"

constexpr uint32_t RANK_COUNT = 1000;

static void assert_owners(struct fixture *fixture, const char *key, uint32_t first, uint32_t end)
{
    struct pshm_rank_range owners = pshm_find_owners(&fixture->reader, key);

    assert_int_equal(owners.first, first);
    assert_int_equal(owners.end, end);
}

static void test_unique_key_has_one_owner(void **)
{
    struct fixture fixture;
    char key[32];

    fixture_open(&fixture, RANK_COUNT, 1, 0);
    for (uint32_t rank = 0; rank < RANK_COUNT; rank++) {
        (void)snprintf(key, sizeof(key), "key%u", rank);
        commit_value(&fixture, rank, key, PSHM_SCOPE_REMOTE, ADDRESS_OF(make_uint32(rank)));
    }
    for (uint32_t rank = 0; rank < RANK_COUNT; rank++) {
        (void)snprintf(key, sizeof(key), "key%u", rank);
        assert_owners(&fixture, key, rank, rank + 1);
    }
    assert_owners(&fixture, "absent", 0, 0);
    fixture_close(&fixture);
}

static void test_range_spans_ranks_and_no_other_slot(void **)
{
    struct fixture fixture;

    fixture_open(&fixture, RANK_COUNT, 1, 0);
    commit_value(&fixture, RANK_COUNT, "key", PSHM_SCOPE_INTERNAL, ADDRESS_OF(make_uint32(1)));
    assert_owners(&fixture, "key", 0, 0);
    commit_value(&fixture, 500, "key", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_uint32(1)));
    commit_value(&fixture, 7, "key", PSHM_SCOPE_REMOTE, ADDRESS_OF(make_uint32(1)));
    assert_owners(&fixture, "key", 7, 501);
    assert_int_equal(pshm_writer_add_owner(fixture.writer, "key", 900), 0);
    assert_owners(&fixture, "key", 7, 901);
    fixture_close(&fixture);
}

static void test_every_rank_is_an_owner_without_the_feature(void **)
{
    struct fixture fixture;

    fixture_open(&fixture, RANK_COUNT, 1, 0);
    commit_value(&fixture, 500, "key", PSHM_SCOPE_LOCAL, ADDRESS_OF(make_uint32(1)));
    fixture.writer->allocator.header->optional_features = 0;
    assert_owners(&fixture, "key", 0, RANK_COUNT);
    assert_owners(&fixture, "absent", 0, RANK_COUNT);
    fixture_close(&fixture);
}

static void test_commits_of_new_keys_copy_a_linear_number_of_entries(void **)
{
    constexpr uint32_t KEY_COUNT = 10000;
    struct fixture fixture;
    uint64_t copied_counts[2] = {};
    char key[32];

    fixture_open(&fixture, 2, 0, 0);
    for (uint32_t i = 0; i < 2 * KEY_COUNT; i++) {
        uint32_t rank = i % 2;
        uint64_t old_record = fixture.reader.slots[rank].record;

        (void)snprintf(key, sizeof(key), "key%u", i);
        commit_value(&fixture, rank, key, PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string(key)));
        if (fixture.reader.slots[rank].record != old_record)
            copied_counts[rank] += i / 2;
    }
    for (int rank = 0; rank < 2; rank++)
        assert_true(copied_counts[rank] >= KEY_COUNT / 2 && copied_counts[rank] <= 8 * KEY_COUNT);
    for (uint32_t i = 0; i < 2 * KEY_COUNT; i++) {
        (void)snprintf(key, sizeof(key), "key%u", i);
        assert_get(&fixture, i % 2, key, PSHM_SCOPE_LOCAL, ADDRESS_OF(make_string(key)));
        assert_get(&fixture, 1 - i % 2, key, PSHM_SCOPE_LOCAL, nullptr);
    }
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unique_key_has_one_owner),
        cmocka_unit_test(test_range_spans_ranks_and_no_other_slot),
        cmocka_unit_test(test_every_rank_is_an_owner_without_the_feature),
        cmocka_unit_test(test_commits_of_new_keys_copy_a_linear_number_of_entries),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
