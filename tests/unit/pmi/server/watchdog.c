#include "tests/unit/pmi/groups.h"

#define WAIT_FOR_ATTRIBUTE "cmd=info-getnodeattr;key=k;wait=TRUE;"

static void detects_a_task_that_exits_before_a_barrier(void **)
{
    START_JOB(.node_count = 1, .rank_count = 3);
    close_client(2);
    advance_seconds(60);
    assert_reply(0, FENCE, "");
    advance_seconds(2);
    assert_received(0, FENCE_FAILURE);
    assert_reply(1, FENCE, FENCE_FAILURE);
    assert_job_failed(1, "rank 2 has exited");
}

static void detects_a_node_whose_tasks_have_all_exited(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    run_barrier();
    close_client(1);
    assert_reply(0, FENCE, "");
    advance_seconds(30);
    assert_received(0, FENCE_FAILURE);
    assert_job_failed(1, "the node of rank 1 has not answered");
}

static void waits_for_a_task_that_has_closed_its_descriptor(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2, .has_live_tasks = true);
    close_client(1);
    assert_reply(0, FENCE, "");
    advance_seconds(60);
    cluster.client_fds[1] = connect_rank(1);
    assert_reply(1, PMI2_INIT, PMI2_INIT_REPLY);
    assert_reply(1, FENCE, FENCE_REPLY);
    assert_received(0, FENCE_REPLY);
}

static void detects_an_attribute_that_no_rank_can_put(void **)
{
    START_JOB(.node_count = 1, .rank_count = 2);
    assert_reply(0, WAIT_FOR_ATTRIBUTE, "");
    advance_seconds(60);
    assert_reply(1, FENCE, "");
    advance_seconds(1);
    assert_received(0, "cmd=info-getnodeattr-response;rc=-1;errmsg=the_step_has_failed;");
    assert_received(1, FENCE_FAILURE);
    assert_job_failed(1, "rank 0 waits for the node attribute k");
}

static void sends_nothing_in_a_job_without_pmi(void **)
{
    start_cluster((struct cluster_options){.node_count = 2, .rank_count = 4});
    close_client(0);
    advance_seconds(100);
    assert_true(cluster.probe_count == 0 && cluster.abort_count == 0);
    assert_true(!cluster.nodes[0].part && !cluster.nodes[1].part);
}

static void tolerates_requests_that_resemble_a_probe(void **)
{
    start_cluster(
        (struct cluster_options){.node_count = 2, .rank_count = 2, .disabled_node_mask = 2});
    cluster.nodes[0].prober_mask = 2;
    advance_seconds(100);
    assert_int_equal(cluster.nodes[0].prober_mask, 2);
    complete_exchange(&cluster.nodes[0], nullptr, 0);
    assert_true(cluster.abort_count == 0 && warning_count == 0);
}

/* Rank 0 waits for a long time, during which only the ranks of `initialized_mask` have a session.
 */
static void check_slow_ranks(uint32_t node_count, uint32_t initialized_mask)
{
    start_cluster((struct cluster_options){.node_count = node_count, .rank_count = node_count});
    for (uint32_t rank = 0; rank < node_count; rank++)
        if (initialized_mask & 1U << rank)
            assert_reply(rank, PMI2_INIT, PMI2_INIT_REPLY);
    put_pair(0, "key", "value");
    assert_reply(0, FENCE, "");
    advance_seconds(120);
    assert_string_equal(cluster.abort_message, "");
    assert_true(cluster.probe_count > 0 && cluster.exchange_count <= 4);
    for (uint32_t rank = 1; rank < node_count; rank++) {
        assert_received(0, "");
        assert_reply(rank, PMI2_INIT, PMI2_INIT_REPLY);
        send_request(rank, FENCE);
    }
    advance_seconds(60);
    for (uint32_t rank = 0; rank < node_count; rank++) {
        assert_received(rank, FENCE_REPLY);
        assert_pair(rank, "key", "value");
        assert_null(get_node(rank)->part);
    }
    stop_cluster();
}

static void waits_for_slow_ranks(void **)
{
    for (uint32_t initialized_mask = 1; initialized_mask < 8; initialized_mask += 2)
        check_slow_ranks(3, initialized_mask);
    /* Nodes 9 to 11 are the children of node 1. */
    check_slow_ranks(12, 0x001);
    check_slow_ranks(12, 0x003);
    check_slow_ranks(12, 0x201);
    check_slow_ranks(12, 0xfff);
}

static void renews_the_exchange_of_a_long_barrier(void **)
{
    START_JOB(.node_count = 12, .rank_count = 12);
    put_pair(0, "key", "old");
    run_barrier();
    put_pair(0, "key", "new");
    assert_reply(0, FENCE, "");
    for (unsigned minute = 0; minute < 20; minute++) {
        unsigned exchange_count = cluster.exchange_count;

        advance_seconds(60);
        exchange_count = cluster.exchange_count - exchange_count;
        assert_true(exchange_count == 1 || exchange_count == 2);
        assert_pair(11, "key", "old");
    }
    for (uint32_t rank = 1; rank < 12; rank++)
        send_request(rank, FENCE);
    advance_seconds(1);
    for (uint32_t rank = 0; rank < 12; rank++) {
        assert_received(rank, FENCE_REPLY);
        assert_pair(rank, "key", "new");
    }

    unsigned exchange_count = cluster.exchange_count;
    advance_seconds(600);
    assert_true(cluster.exchange_count == exchange_count && cluster.abort_count == 0);
    for (uint32_t rank = 0; rank < 12; rank++)
        assert_null(get_node(rank)->part);
}

static void delays_the_answer_to_a_probe_that_an_exchange_has_outlived(void **)
{
    START_JOB(.node_count = 2, .rank_count = 2);
    run_barrier();
    cluster.nodes[1].prober_mask = 1;
    advance_seconds(9);
    assert_int_equal(cluster.nodes[1].prober_mask, 1);
    advance_seconds(600);
    assert_int_equal(cluster.nodes[1].prober_mask, 0);
    assert_true(cluster.exchange_count == 1 && !cluster.nodes[1].part);
}

static void detects_a_node_without_the_service(void **)
{
    START_JOB(.node_count = 2, .rank_count = 4, .is_cyclic = true, .disabled_node_mask = 2);
    assert_reply(0, FENCE, "");
    assert_reply(2, FENCE, "");
    advance_seconds(20);
    assert_received(0, "");
    advance_seconds(5);
    assert_received(0, FENCE_FAILURE);
    assert_received(2, FENCE_FAILURE);
    advance_seconds(60);
    assert_job_failed(1, "a node lacks the PMI service or has exited: the node of rank 3 ");
}

static void detects_a_leaf_without_the_service(void **)
{
    START_JOB(.node_count = 12, .rank_count = 12, .disabled_node_mask = 1 << 10);
    for (uint32_t rank = 0; rank < 12; rank++)
        if (get_node(rank)->service)
            assert_reply(rank, FENCE, "");
    advance_seconds(25);
    assert_received(1, FENCE_FAILURE);
    assert_job_failed(1, "the node of rank 10 ");
}

int run_watchdog_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(detects_a_task_that_exits_before_a_barrier),
        CLUSTER_TEST(detects_a_node_whose_tasks_have_all_exited),
        CLUSTER_TEST(waits_for_a_task_that_has_closed_its_descriptor),
        CLUSTER_TEST(detects_an_attribute_that_no_rank_can_put),
        CLUSTER_TEST(sends_nothing_in_a_job_without_pmi),
        CLUSTER_TEST(tolerates_requests_that_resemble_a_probe),
        CLUSTER_TEST(waits_for_slow_ranks),
        CLUSTER_TEST(delays_the_answer_to_a_probe_that_an_exchange_has_outlived),
        CLUSTER_TEST(renews_the_exchange_of_a_long_barrier),
        CLUSTER_TEST(detects_a_node_without_the_service),
        CLUSTER_TEST(detects_a_leaf_without_the_service),
    };

    return cmocka_run_group_tests_name("watchdog", tests, nullptr, nullptr);
}
