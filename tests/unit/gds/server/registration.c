/* The parsing of job info, and the states of a job. */
#include <stdcountof.h>

#include "tests/unit/gds/groups.h"

#define MAPS(nodes, ranks) PMIX_NODE_MAP " s raw:" nodes "\n" PMIX_PROC_MAP " s raw:" ranks "\n"

static void assert_state(const char *description, enum pshm_job_state expected)
{
    assert_int_equal(harness_register_job(description), PMIX_SUCCESS);
    assert_int_equal(harness_get_job()->state, expected);
}

static void test_maps_give_each_rank_its_location(void **)
{
    assert_state(MAPS("a,b,c", "0,3;1,4;2"), PSHM_JOB_SHARED);

    const struct pshm_mapping *mapping = harness_get_job()->segment.mapping;
    assert_int_equal(mapping->rank_count, 5);
    assert_int_equal(mapping->node_count, 3);
    for (uint32_t rank = 0; rank < 5; rank++) {
        assert_int_equal(mapping->slots[rank].node, rank % 3);
        assert_int_equal(mapping->slots[rank].local_rank, rank / 3);
    }
    harness_verify_segment();
}

static void test_job_without_size_has_no_segment(void **)
{
    assert_int_equal(harness_register_job("key s value\n"), PMIX_SUCCESS);
    assert_null(harness_get_job());
    assert_state(PMIX_JOB_SIZE " n 2\n", PSHM_JOB_SHARED);
}

static void test_job_has_its_own_copy_of_the_name(void **)
{
    assert_state(MAPS("a", "0"), PSHM_JOB_SHARED);

    const struct pshm_job *job = harness_get_job();
    assert_ptr_not_equal(job->name, pshm_nspace_get_info(job->nspace).name);
}

static void test_node_update_is_one_commit(void **)
{
    assert_state(MAPS("a,b", "0;1"), PSHM_JOB_SHARED);

    const struct pshm_mapping *mapping = harness_get_job()->segment.mapping;
    const struct pshm_slot *slot = &mapping->slots[pshm_get_node_slot(mapping, 1)];
    uint64_t initial_version = slot->version;
    assert_state(PMIX_NODE_INFO_ARRAY " [\n" PMIX_HOSTNAME " s b\nx n 1\n]\n", PSHM_JOB_SHARED);

    uint64_t increment = slot->version - initial_version;
    assert_int_not_equal(increment, 0);
    assert_state(PMIX_NODE_INFO_ARRAY " [\n" PMIX_HOSTNAME " s b\ny n 2\nz n 3\n]\n",
                 PSHM_JOB_SHARED);
    assert_int_equal(slot->version - initial_version, 2 * increment);
}

static void test_only_changed_maps_migrate_the_job(void **)
{
    assert_state(MAPS("a,b", "0;1"), PSHM_JOB_SHARED);
    assert_state(MAPS("a,b", "0;1") "key s value\n", PSHM_JOB_SHARED);
    assert_state(MAPS("a,b", "1;0"), PSHM_JOB_MIGRATED);
    assert_string_equal(harness_get_job()->fallback_reason.text,
                        "the host changed the job's size or maps");
}

static void test_inconsistent_maps_stay_in_hash(void **)
{
    static const char *const cases[][2] = {
        {MAPS("a,b", "0;0"), "PMIX_PROC_MAP: rank 0 occurs twice"},
        {MAPS("a,b", "0;x"), "PMIX_PROC_MAP: \"x\" is not a rank"},
        {MAPS("a,b", "0;2"), "PMIX_PROC_MAP: rank 2 is out of range (PMIX_JOB_SIZE is 2)"},
    };

    for (size_t i = 0; i < countof(cases); i++) {
        assert_state(cases[i][0], PSHM_JOB_HASH_ONLY);
        assert_string_equal(harness_get_job()->fallback_reason.text, cases[i][1]);
        harness_deregister_job(nullptr);
    }
}

static void test_malformed_info_is_rejected_with_its_cause(void **)
{
    static const char *const cases[][2] = {
        {MAPS("a,b", "0"), "PMIX_NODE_MAP has 2 nodes, but PMIX_PROC_MAP has 1"},
        {MAPS("a", "0") MAPS("a", "0"), PMIX_NODE_MAP " is given twice"},
        {PMIX_PROC_DATA " n 1\n", PMIX_PROC_DATA " number 1 is not an array of info"},
    };

    for (size_t i = 0; i < countof(cases); i++) {
        assert_int_not_equal(harness_register_job(cases[i][0]), PMIX_SUCCESS);
        assert_non_null(strstr(harness_take_warning(), cases[i][1]));
        assert_null(harness_get_job());
    }
}

int run_registration_tests(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(test_maps_give_each_rank_its_location),
        JOB_TEST(test_job_without_size_has_no_segment),
        JOB_TEST(test_job_has_its_own_copy_of_the_name),
        JOB_TEST(test_node_update_is_one_commit),
        JOB_TEST(test_only_changed_maps_migrate_the_job),
        JOB_TEST(test_inconsistent_maps_stay_in_hash),
        JOB_TEST(test_malformed_info_is_rejected_with_its_cause),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
