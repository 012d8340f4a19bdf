/* Which store serves each kind of request in a client. */
#include "gds/client/fetch.h"

#include <stdcountof.h>

#include "tests/unit/gds/groups.h"

static struct pshm_client client;

/* Attaches as rank 0 of the sample job, whose rank 3 has committed. */
static void attach_client(void)
{
    struct pshm_error error;

    MUST(harness_register_job(harness_sample_job));
    harness_commit(3);
    pshm_mapping_close(&client.mapping);
    assert_int_equal(
        pshm_mapping_open(&client.mapping, pshm_writer_get_fd(harness_get_job()->writer), &error),
        0);
    client.segment = (struct pshm_segment){&client.mapping, harness_get_job()->segment.bfrops};
    client.self = make_proc(HARNESS_NSPACE, 0);
    client.state = PSHM_CLIENT_ATTACHED;
}

/* The mock of hash finds nothing, so a value comes from the segment. */
static bool fetch_value(const char *nspace, pmix_rank_t rank, enum pshm_realm realm,
                        const char *key)
{
    const pmix_proc_t proc = make_proc(nspace, rank);
    PSHM_SCOPED_KVS(values);

    mock_hash.fetch_count = 0;

    pmix_status_t status = pshm_client_fetch(
        &client, &(struct pshm_request){.proc = &proc, .key = key, .realm = realm}, &values);
    assert_int_equal(pshm_kvs_get_count(&values), status == PMIX_SUCCESS);
    return status == PMIX_SUCCESS;
}

static void test_segment_serves_a_peer_without_hash(void **)
{
    static const char *const keys[] = {"uint32", "string", "bytes", "packed", PMIX_HOSTNAME};

    attach_client();
    for (size_t i = 0; i < countof(keys); i++) {
        assert_true(fetch_value(HARNESS_NSPACE, 3, PSHM_REALM_JOB, keys[i]));
        assert_int_equal(mock_hash.fetch_count, 0);
    }
    assert_false(fetch_value(HARNESS_NSPACE, 2, PSHM_REALM_JOB, "string"));
}

static void test_undefined_rank_finds_the_owner(void **)
{
    attach_client();
    assert_true(fetch_value(HARNESS_NSPACE, PMIX_RANK_UNDEF, PSHM_REALM_JOB, "string"));
    assert_false(fetch_value(HARNESS_NSPACE, PMIX_RANK_UNDEF, PSHM_REALM_JOB, "absent"));
}

static void test_hash_serves_every_other_request(void **)
{
    static const struct {
        const char *nspace;
        pmix_rank_t rank;
        enum pshm_realm realm;
    } requests[] = {
        {"other", 3, PSHM_REALM_JOB},
        {HARNESS_NSPACE, 0, PSHM_REALM_JOB},
        {HARNESS_NSPACE, 4, PSHM_REALM_JOB},
        {HARNESS_NSPACE, 3, PSHM_REALM_SESSION},
        {HARNESS_NSPACE, PMIX_RANK_UNDEF, PSHM_REALM_APP},
        {HARNESS_NSPACE, PMIX_RANK_LOCAL_NODE, PSHM_REALM_JOB},
    };

    attach_client();
    for (size_t i = 0; i < countof(requests); i++) {
        assert_false(
            fetch_value(requests[i].nspace, requests[i].rank, requests[i].realm, "string"));
        assert_int_equal(mock_hash.fetch_count, 1);
    }
}

static void test_hash_is_searched_only_for_an_overridden_key(void **)
{
    attach_client();
    assert_true(pshm_overrides_add(&client.overrides, 3, true, "string"));
    (void)fetch_value(HARNESS_NSPACE, 3, PSHM_REALM_JOB, "string");
    assert_int_not_equal(mock_hash.fetch_count, 0);
    assert_true(fetch_value(HARNESS_NSPACE, 3, PSHM_REALM_JOB, "bytes"));
    assert_int_equal(mock_hash.fetch_count, 0);
    pshm_overrides_clear(&client.overrides);
    assert_true(fetch_value(HARNESS_NSPACE, 3, PSHM_REALM_JOB, "string"));
    assert_int_equal(mock_hash.fetch_count, 0);
}

static void test_unconfirmed_mapping_is_not_read(void **)
{
    attach_client();
    client.state = PSHM_CLIENT_CONNECTING;
    assert_false(fetch_value(HARNESS_NSPACE, 3, PSHM_REALM_JOB, "string"));
    assert_int_equal(mock_hash.fetch_count, 1);
}

int run_client_fetch_tests(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(test_segment_serves_a_peer_without_hash),
        JOB_TEST(test_undefined_rank_finds_the_owner),
        JOB_TEST(test_hash_serves_every_other_request),
        JOB_TEST(test_hash_is_searched_only_for_an_overridden_key),
        JOB_TEST(test_unconfirmed_mapping_is_not_read),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
