#include "tests/unit/pmi/client.h"

#include <stdcountof.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

constexpr size_t TEXT_SIZE = 4 * PSHM_PMI_MAX_MESSAGE_SIZE;

unsigned warning_count;
char last_warning[1024];

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's name
[[gnu::format(printf, 1, 2)]] void __wrap_pshm_log_warning(const char *format, ...);

void __wrap_pshm_log_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(last_warning, sizeof(last_warning), format, arguments);
    va_end(arguments);
    warning_count++;
}
// NOLINTEND(bugprone-reserved-identifier)

void start_job(struct cluster_options options)
{
    start_cluster(options);
    for (uint32_t rank = 0; rank < options.rank_count; rank++)
        if (get_node(rank)->service)
            assert_reply(rank, PMI2_INIT, PMI2_INIT_REPLY);
}

int tear_down_cluster(void **)
{
    stop_cluster();
    warning_count = 0;
    return 0;
}

static char *get_text_buffer(void)
{
    static char buffers[32][TEXT_SIZE];
    static size_t index;

    return buffers[index++ % countof(buffers)];
}

const char *format_text(const char *format, ...)
{
    char *text = get_text_buffer();
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(text, TEXT_SIZE, format, arguments);
    va_end(arguments);
    assert_true((size_t)length < TEXT_SIZE);
    return text;
}

const char *repeat_character(char character, size_t count)
{
    char *text = memset(get_text_buffer(), character, count);

    text[count] = '\0';
    return text;
}

const char *receive_text(int fd)
{
    char *text = get_text_buffer();
    ssize_t size = recv(fd, text, TEXT_SIZE - 1, MSG_DONTWAIT);

    text[size > 0 ? size : 0] = '\0';
    return text;
}

static bool is_pmi2_text(const char *text)
{
    return *text && text[strlen(text) - 1] == ';';
}

const char *frame_reply(const char *text)
{
    return is_pmi2_text(text) ? format_text("%6zu%s", strlen(text), text) : text;
}

void send_bytes(int fd, const char *bytes, size_t size)
{
    assert_int_equal(send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL), size);
    run_cluster();
}

/* Clients pad the length on the right. */
void send_request(uint32_t rank, const char *request)
{
    if (is_pmi2_text(request))
        request = format_text("%-6zu%s", strlen(request), request);
    send_bytes(cluster.client_fds[rank], request, strlen(request));
}

void put_pair(uint32_t rank, const char *key, const char *value)
{
    assert_reply(rank, format_text("cmd=kvs-put;key=%s;value=%s;", key, value),
                 "cmd=kvs-put-response;rc=0;");
}

void assert_pair(uint32_t rank, const char *key, const char *expected)
{
    assert_reply(rank, format_text("cmd=kvs-get;jobid=" JOB_ID ";srcid=-1;key=%s;", key),
                 expected ? format_text("cmd=kvs-get-response;rc=0;found=TRUE;value=%s;", expected)
                          : "cmd=kvs-get-response;rc=0;found=FALSE;");
}

void run_barrier(void)
{
    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++) {
        assert_received(0, "");
        send_request(rank, FENCE);
    }
    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++)
        assert_received(rank, FENCE_REPLY);
}

void assert_job_failed(unsigned count, const char *cause)
{
    assert_int_equal(cluster.abort_count, count);
    assert_int_equal(cluster.abort_status, 1);
    if (!strstr(cluster.abort_message, cause))
        fail_msg("the abort message \"%s\" lacks \"%s\"", cluster.abort_message, cause);
    assert_int_equal(warning_count, count);
    assert_string_equal(
        last_warning, format_text(JOB_ID ": PMI on node ends the step: %s", cluster.abort_message));
}
