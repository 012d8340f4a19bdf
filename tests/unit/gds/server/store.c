/* The transactions of a server, and the migration of a rank to hash. */
#include "gds/server/store.h"

#include "tests/unit/gds/groups.h"

static void store_value(pmix_rank_t rank, pmix_scope_t scope, const char *key, pmix_value_t value)
{
    const pmix_proc_t proc = make_proc(HARNESS_NSPACE, rank);

    assert_int_equal(pshm_server_store(&harness_server, &proc, scope, key, &value), PMIX_SUCCESS);
}

static bool is_visible(pmix_rank_t rank, const char *key, unsigned scope_mask)
{
    return pshm_slot_contains(&harness_get_job()->segment, rank, scope_mask, key, nullptr);
}

static void test_commit_is_visible_only_at_its_end(void **)
{
    MUST(harness_register_job(harness_sample_job));
    store_value(0, PMIX_LOCAL, "first", VALUE(PMIX_UINT32, uint32, 1));
    store_value(0, PMIX_REMOTE, "second", VALUE(PMIX_UINT32, uint32, 2));
    assert_false(is_visible(0, "first", PSHM_ALL_SCOPES));
    pshm_server_end_commit(&harness_server);
    assert_true(is_visible(0, "first", PSHM_SCOPE_LOCAL));
    assert_true(is_visible(0, "second", PSHM_SCOPE_REMOTE));
    assert_false(is_visible(0, "first", PSHM_SCOPE_REMOTE));
    assert_false(is_visible(0, "second", PSHM_SCOPE_LOCAL));
}

static void test_another_rank_ends_the_commit(void **)
{
    MUST(harness_register_job(harness_sample_job));
    store_value(0, PMIX_GLOBAL, "key", VALUE(PMIX_UINT32, uint32, 1));
    store_value(1, PMIX_GLOBAL, "key", VALUE(PMIX_UINT32, uint32, 2));
    assert_true(is_visible(0, "key", PSHM_SCOPE_LOCAL));
    assert_false(is_visible(1, "key", PSHM_ALL_SCOPES));
    pshm_server_end_commit(&harness_server);
}

static void test_host_value_is_visible_immediately(void **)
{
    MUST(harness_register_job(harness_sample_job));
    store_value(3, PMIX_INTERNAL, "key", VALUE(PMIX_UINT32, uint32, 1));
    assert_true(is_visible(3, "key", PSHM_SCOPE_INTERNAL));
    assert_null(harness_server.committing_job);
}

static void test_value_past_max_size_migrates_only_its_rank(void **)
{
    static char bytes[4 * PSHM_GRANULE];

    MUST(harness_register_job(harness_sample_job));
    harness_commit(0);
    harness_commit(1);
    mock_hash.store_count = 0;
    store_value(1, PMIX_LOCAL, "large",
                (pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {bytes, sizeof(bytes)}});
    pshm_server_end_commit(&harness_server);
    assert_non_null(harness_take_warning());
    assert_true(mock_hash.store_count > 4); /* the four earlier keys, and the new one */
    assert_false(pshm_job_shares_rank(harness_get_job(), 1));
    assert_false(is_visible(1, "string", PSHM_SCOPE_LOCAL));
    assert_true(is_visible(0, "string", PSHM_SCOPE_LOCAL));
    harness_verify_segment();
}

int run_store_tests(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(test_commit_is_visible_only_at_its_end),
        JOB_TEST(test_another_rank_ends_the_commit),
        JOB_TEST(test_host_value_is_visible_immediately),
        JOB_TEST(test_value_past_max_size_migrates_only_its_rank),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
