#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/unit/pmi/groups.h"

static void assert_closed(uint32_t rank)
{
    char byte;
    ssize_t size = recv(cluster.client_fds[rank], &byte, 1, MSG_DONTWAIT);

    assert_true(size == 0 || (size < 0 && errno == ECONNRESET));
}

/* Each request follows the previous one without waiting for its reply. */
static const char stream[] = PMI1_INIT "cmd=put key=a value=x y\n"
                                       "28    cmd=kvs-put;key=b;value=;;z;"
                                       "cmd=barrier_in\n"
                                       "18    cmd=kvs-get;key=a;"
                                       "cmd=get key=b\n"
                                       "cmd=finalize\n";
static const char stream_replies[] =
    PMI1_INIT_REPLY "cmd=put_result rc=0\n"
                    "    26cmd=kvs-put-response;rc=0;"
                    "cmd=barrier_out rc=0\n"
                    "    47cmd=kvs-get-response;rc=0;found=TRUE;value=x y;"
                    "cmd=get_result rc=0 value=;z\n"
                    "cmd=finalize_ack rc=0\n";

static void handles_a_stream_split_at_every_byte(void **)
{
    start_cluster((struct cluster_options){.node_count = 1, .rank_count = 1});
    for (size_t offset = 0; offset < strlen(stream); offset++) {
        send_bytes(cluster.client_fds[0], stream, offset);
        assert_reply(0, stream + offset, stream_replies);
    }
    for (size_t offset = 0; offset < strlen(stream); offset++)
        send_bytes(cluster.client_fds[0], stream + offset, 1);
    assert_received(0, stream_replies);
}

static void continues_after_a_malformed_message(void **)
{
    START_JOB(.node_count = 1, .rank_count = 1);
    assert_reply(0, "cmd=put word\n", "cmd=put_result rc=3 msg=malformed_message info=fail\n");
    assert_reply(0, "cmd=kvs-put;word;", "cmd=kvs-put-response;rc=3;errmsg=malformed_message;");
    assert_reply(0, "key=value;", "cmd=error;rc=3;errmsg=malformed_message;");
    assert_reply(0, "cmd=kvs-put\n", "cmd=error rc=14 msg=unknown_command info=fail\n");
    assert_reply(0, "cmd=put;", "cmd=error;rc=14;errmsg=unknown_command;");
    run_barrier();
}

static void closes_a_stream_with_invalid_framing(void **)
{
    START_JOB(.node_count = 1, .rank_count = 5);
    assert_reply(0, "hello\n", "cmd=error rc=3 msg=malformed_message info=fail\n");
    assert_reply(1, "12x   ", "cmd=error;rc=3;errmsg=malformed_message;");
    assert_reply(2, format_text("cmd=%s", repeat_character('a', 2 * PSHM_PMI_MAX_MESSAGE_SIZE)),
                 "cmd=error rc=8 msg=message_too_long info=fail\n");
    assert_reply(3, "999999", "cmd=error;rc=8;errmsg=message_too_long;");
    for (uint32_t rank = 0; rank < 4; rank++)
        assert_closed(rank);
    assert_pair(4, "key", nullptr);
}

/* Sends numbered gets until the service stops reading, and returns their count. */
static unsigned send_until_blocked(uint32_t rank)
{
    constexpr unsigned max_count = 20000;
    unsigned count = 0;

    for (; count < max_count; count++) {
        const char *request = format_text("31    cmd=kvs-get;thrid=%06u;key=k;", count);

        if (send(cluster.client_fds[rank], request, strlen(request), MSG_DONTWAIT) < 0)
            break;
        run_cluster();
    }
    assert_true(count > 0 && count < max_count && errno == EAGAIN);
    return count;
}

static void assert_next_reply(uint32_t rank, const char *text)
{
    const char *expected = frame_reply(text);
    char reply[PSHM_PMI_MAX_MESSAGE_SIZE] = "";

    for (size_t size = 0; size < strlen(expected);) {
        run_cluster();

        ssize_t added =
            recv(cluster.client_fds[rank], reply + size, strlen(expected) - size, MSG_DONTWAIT);
        assert_true(added > 0);
        size += (size_t)added;
    }
    assert_string_equal(reply, expected);
}

static void assert_replies_in_order(uint32_t rank, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        assert_next_reply(rank,
                          format_text("cmd=kvs-get-response;thrid=%06u;rc=0;found=TRUE;value=%s;",
                                      i, repeat_character('v', 1024)));
    assert_received(rank, "");
}

static void start_job_with_large_pair(void)
{
    START_JOB(.node_count = 1, .rank_count = 2);
    put_pair(0, "k", repeat_character('v', 1024));
    run_barrier();
}

static void throttles_a_client_that_does_not_read(void **)
{
    start_job_with_large_pair();

    unsigned count = send_until_blocked(0);
    assert_pair(1, "other", nullptr);
    assert_replies_in_order(0, count);
    run_barrier();
}

static void resumes_a_full_input_buffer_after_a_barrier(void **)
{
    start_job_with_large_pair();
    send_request(0, FENCE);

    unsigned count = send_until_blocked(0);
    assert_reply(1, FENCE, FENCE_REPLY);
    assert_next_reply(0, FENCE_REPLY);
    assert_replies_in_order(0, count);
}

static void resumes_a_full_input_buffer_that_cancels_a_wait(void **)
{
    start_job_with_large_pair();
    send_request(0, FENCE);
    send_request(0, "cmd=info-getnodeattr;key=k;wait=TRUE;");
    send_request(0, PMI2_INIT);

    unsigned count = send_until_blocked(0);
    assert_reply(1, FENCE, FENCE_REPLY);
    assert_next_reply(0, FENCE_REPLY);
    assert_next_reply(0, PMI2_INIT_REPLY);
    assert_replies_in_order(0, count);
}

static void releases_a_client_that_dies_with_unread_replies(void **)
{
    start_job_with_large_pair();
    send_until_blocked(0);
    close_client(0);
    assert_int_equal(get_node(0)->service->ranks[0].connection_count, 0);
    assert_pair(1, "other", nullptr);
}

static void releases_a_dead_waiter_when_the_next_program_starts(void **)
{
    start_job_with_large_pair();
    send_request(0, "cmd=info-getnodeattr;key=k;wait=TRUE;");
    send_until_blocked(0);
    close_client(0);
    cluster.client_fds[0] = connect_rank(0);
    assert_reply(0, PMI2_INIT, PMI2_INIT_REPLY);
    assert_int_equal(get_node(0)->service->ranks[0].connection_count, 1);
}

static void handles_the_last_requests_of_a_closed_client(void **)
{
    static const char requests[] = "cmd=get_maxes\ncmd=abort exitcode=3\n";

    START_JOB(.node_count = 1, .rank_count = 2);
    assert_int_equal(write(cluster.client_fds[0], requests, strlen(requests)), strlen(requests));
    close_client(0);
    assert_int_equal(cluster.abort_status, 3);
}

static void limits_the_connections_of_a_rank(void **)
{
    int fds[15];

    START_JOB(.node_count = 2, .rank_count = 4);
    assert_false(pshm_pmi_add_connection(get_node(0)->service, cluster.client_fds[0], 2, getpid()));
    for (size_t i = 0; i < 15; i++)
        assert_true((fds[i] = connect_rank(0)) >= 0);
    assert_int_equal(connect_rank(0), -1);
    run_barrier();
    for (size_t i = 0; i < 15; i++)
        close(fds[i]);
    close_client(0);
    assert_true((cluster.client_fds[0] = connect_rank(0)) >= 0);
}

int run_connection_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(handles_a_stream_split_at_every_byte),
        CLUSTER_TEST(continues_after_a_malformed_message),
        CLUSTER_TEST(closes_a_stream_with_invalid_framing),
        CLUSTER_TEST(throttles_a_client_that_does_not_read),
        CLUSTER_TEST(resumes_a_full_input_buffer_after_a_barrier),
        CLUSTER_TEST(resumes_a_full_input_buffer_that_cancels_a_wait),
        CLUSTER_TEST(releases_a_client_that_dies_with_unread_replies),
        CLUSTER_TEST(releases_a_dead_waiter_when_the_next_program_starts),
        CLUSTER_TEST(handles_the_last_requests_of_a_closed_client),
        CLUSTER_TEST(limits_the_connections_of_a_rank),
    };

    return cmocka_run_group_tests_name("connection", tests, nullptr, nullptr);
}
