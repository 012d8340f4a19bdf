#include <string.h>
#include <unistd.h>

#include "tests/unit/pmi/groups.h"

static void answers_pmi1_queries(void **)
{
    start_cluster((struct cluster_options){.node_count = 2, .rank_count = 4});
    assert_reply(3, PMI1_INIT, PMI1_INIT_REPLY);
    assert_reply(3, "cmd=get_maxes\n",
                 "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024\n");
    assert_reply(3, "cmd=get_appnum\n", "cmd=appnum rc=0 appnum=13\n");
    assert_reply(3, "cmd=get_universe_size\n", "cmd=universe_size rc=0 size=4\n");
    assert_reply(3, "cmd=get_my_kvsname\n", "cmd=my_kvsname rc=0 kvsname=" JOB_ID "\n");
    assert_reply(3, "cmd=get kvsname=5.0 key=PMI_process_mapping\n",
                 "cmd=get_result rc=0 value=" PROCESS_MAPPING "\n");
    assert_reply(3, "cmd=finalize\n", "cmd=finalize_ack rc=0\n");
}

static void answers_pmi2_queries(void **)
{
    START_JOB(.node_count = 2, .rank_count = 4);
    assert_reply(2, "cmd=fullinit;pmijobid=5.0;pmirank=2;threaded=FALSE;",
                 "cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=2;size=4;"
                 "appnum=12;debugged=FALSE;pmiverbose=FALSE;");
    assert_reply(2, "cmd=job-getid;thrid=0x1f;",
                 "cmd=job-getid-response;thrid=0x1f;rc=0;jobid=" JOB_ID ";");
    assert_reply(2, format_text("cmd=job-getid;thrid=%s;", repeat_character('1', 32)),
                 "cmd=job-getid-response;rc=3;errmsg=malformed_message;");
    assert_reply(2, "cmd=finalize;", "cmd=finalize-response;rc=0;");
}

static void counts_each_rank_by_its_latest_program(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2);

    const struct pshm_pairs *pairs = get_node(0)->service->pairs;
    send_request(0, "cmd=fullinit;attached=TRUE;");
    assert_true(pairs->attached_ranks == 1 && pairs->wire_ranks == 1);
    send_request(0, PMI1_INIT);
    assert_true(pairs->attached_ranks == 0 && pairs->wire_ranks == 2);
    assert_pair(1, "key", nullptr);
    assert_int_equal(pairs->wire_gets, 1);
}

static void requires_a_session(void **)
{
    start_cluster((struct cluster_options){.node_count = 1, .rank_count = 1});
    assert_reply(0, "cmd=barrier_in\n", "cmd=barrier_out rc=1 msg=not_initialized info=fail\n");
    assert_reply(0, "cmd=init pmi_version=3\n",
                 "cmd=response_to_init rc=-1 msg=unknown_version info=fail\n");
    assert_reply(0, PMI2_INIT, PMI2_INIT_REPLY);
    assert_reply(0, "cmd=finalize;", "cmd=finalize-response;rc=0;");
    assert_reply(0, FENCE, "cmd=kvs-fence-response;rc=1;errmsg=not_initialized;");
}

static void allows_one_session_for_each_rank(void **)
{
    START_JOB(.node_count = 1, .rank_count = 1);

    int first_fd = cluster.client_fds[0];
    cluster.client_fds[0] = connect_rank(0);
    assert_reply(0, PMI1_INIT,
                 "cmd=response_to_init rc=1 msg=rank_already_initialized info=fail\n");
    close(first_fd);
    assert_reply(0, PMI1_INIT, PMI1_INIT_REPLY);
}

static void rejects_spawn_and_logs_once(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2);
    assert_reply(1, "mcmd=spawn\nnprocs=1\nexecname=a b\ntotspawns=2\nspawnssofar=1\nendcmd\n", "");
    assert_reply(1, "mcmd=spawn\nnprocs=1\nexecname=c\ntotspawns=2\nspawnssofar=2\nendcmd\n",
                 "cmd=spawn_result rc=14 msg=spawn_needs_--mpi=pmi2 info=fail\n");
    for (const char *const *name =
             (const char *[]){"spawn", "job-connect", "job-disconnect", nullptr};
         *name; name++)
        assert_reply(0, format_text("cmd=%s;ncmds=1;", *name),
                     format_text("cmd=%s-response;rc=14;errmsg=spawn_needs_--mpi=pmi2;", *name));
    assert_int_equal(warning_count, 1);
    assert_string_equal(
        last_warning,
        "5.0: rank 1 on node cannot spawn or connect jobs through PMI; use --mpi=pmi2");
    run_barrier();
}

static void check_abort(const char *request, int exit_status, const char *message)
{
    START_JOB(.node_count = 1, .rank_count = 2);
    assert_reply(1, FENCE, "");
    assert_reply(1, "cmd=abort;isworld=FALSE;msg=self;", "");
    assert_int_equal(cluster.abort_count, 0);
    assert_reply(1, request, "");
    assert_reply(0, "cmd=abort exitcode=99\n", "");
    assert_int_equal(cluster.abort_count, 1);
    assert_int_equal(cluster.abort_rank, 1);
    assert_int_equal(cluster.abort_status, exit_status);
    assert_string_equal(cluster.abort_message, message);
    stop_cluster();
}

static void aborts_once_even_in_a_barrier(void **)
{
    check_abort("cmd=abort\n", 1, "");
    check_abort("cmd=abort exitcode=7 message=a b\n", 7, "a b");
    check_abort("cmd=abort exitcode=0 error_msg=c d\n", 0, "c d");
    check_abort("cmd=abort;isworld=TRUE;msg=e;;f;", 1, "e;f");
}

int run_request_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(answers_pmi1_queries),
        CLUSTER_TEST(answers_pmi2_queries),
        CLUSTER_TEST(counts_each_rank_by_its_latest_program),
        CLUSTER_TEST(requires_a_session),
        CLUSTER_TEST(allows_one_session_for_each_rank),
        CLUSTER_TEST(rejects_spawn_and_logs_once),
        CLUSTER_TEST(aborts_once_even_in_a_barrier),
    };

    return cmocka_run_group_tests_name("request", tests, nullptr, nullptr);
}
