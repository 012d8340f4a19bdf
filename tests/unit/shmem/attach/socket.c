/* Passing the segment's descriptor over the attach socket. */
#include "shmem/attach/socket.h"

#include <poll.h>

#include "shmem/util/cleanup.h"
#include "tests/unit/shmem/fixture.h"

struct mock_server {
    int listener_fd;
    int segment_fd;
    bool authorizes;
    uid_t client_uid;
};

static struct pshm_attach_address make_test_address(void)
{
    return pshm_attach_make_address((uint64_t)getpid(), "unit");
}

static bool authorize_client(void *context, const struct pshm_attach_request *request)
{
    struct mock_server *server = context;

    server->client_uid = request->credentials.uid;
    return server->authorizes;
}

static void *serve_once(void *context)
{
    struct mock_server *server = context;

    if (poll(&(struct pollfd){.fd = server->listener_fd, .events = POLLIN}, 1, -1) == 1)
        (void)pshm_attach_serve(server->listener_fd, server->segment_fd, authorize_client, server);
    return nullptr;
}

static int request_from_mock_server(int segment_fd, bool authorizes)
{
    struct pshm_error error;
    PSHM_AUTO_CLOSE int listener_fd = pshm_attach_listen(make_test_address().text, &error);
    struct mock_server server = {listener_fd, segment_fd, authorizes, PSHM_NO_UID};
    pthread_t thread;

    assert_true(listener_fd >= 0);
    assert_int_equal(pthread_create(&thread, nullptr, serve_once, &server), 0);

    int result = pshm_attach_request_fd(make_test_address().text, 60000, &error);
    pthread_join(thread, nullptr);
    assert_int_equal(server.client_uid, geteuid());
    return result;
}

static void test_only_authorized_client_receives_segment(void **)
{
    struct fixture fixture;
    struct pshm_mapping mapping;
    struct pshm_error error;

    fixture_open(&fixture, 1, 0, 0);
    assert_int_equal(request_from_mock_server(pshm_writer_get_fd(fixture.writer), false), -EACCES);

    PSHM_AUTO_CLOSE int segment_fd =
        request_from_mock_server(pshm_writer_get_fd(fixture.writer), true);
    assert_int_equal(pshm_mapping_open(&mapping, segment_fd, &error), 0);
    assert_memory_equal(mapping.header->id, fixture.reader.header->id, PSHM_ID_SIZE);
    pshm_mapping_close(&mapping);
    fixture_close(&fixture);
}

static void test_unsealed_descriptor_is_rejected(void **)
{
    int pipe_fds[2];

    assert_int_equal(pipe(pipe_fds), 0);
    assert_int_equal(request_from_mock_server(pipe_fds[0], true), -EPROTO);
    close(pipe_fds[0]);
    close(pipe_fds[1]);
}

static void test_missing_listener_is_refused_and_idle_listener_times_out(void **)
{
    struct pshm_error error;

    assert_int_equal(pshm_attach_request_fd(make_test_address().text, 60000, &error),
                     -ECONNREFUSED);

    PSHM_AUTO_CLOSE int listener_fd = pshm_attach_listen(make_test_address().text, &error);
    assert_true(listener_fd >= 0);
    assert_int_equal(pshm_attach_request_fd(make_test_address().text, 20, &error), -ETIMEDOUT);
}

static void test_address_matches_only_its_namespace(void **)
{
    assert_true(pshm_attach_address_matches(make_test_address().text, "unit"));
    assert_false(pshm_attach_address_matches(make_test_address().text, "other"));
    assert_false(pshm_attach_address_matches("", "unit"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_authorized_client_receives_segment),
        cmocka_unit_test(test_unsealed_descriptor_is_rejected),
        cmocka_unit_test(test_missing_listener_is_refused_and_idle_listener_times_out),
        cmocka_unit_test(test_address_matches_only_its_namespace),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
