/* One node of a simulated PMI job: pmix-bench-pmi-node NODE_COUNT RANKS_PER_NODE COMMAND...
 *
 * Runs the real service with a mock host, and COMMAND, which is pmi_rank.c, as each rank of node 0.
 * The other nodes' contributions are copies of this node's, with their own ranks in each pair.
 * Prints the job's counters, as the summary line has them. */
#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf/pmi_key.h"
#include "pmi/server/records.h"
#include "pmi/server/service.h"
#include "shmem/attach/socket.h"
#include "shmem/reader/pairs.h"
#include "tests/support/support.h"
#include "tools/common/pmi_task.h"

#define NSPACE "bench"

struct node {
    uint32_t node_count, local_count, running_count;
    struct event_base *event_base;
    struct pshm_writer *writer;
    struct pshm_pmi_service *service;
    const char *contribution;
    size_t contribution_size;
};

static void shift_ranks(char *part, uint32_t rank_offset)
{
    struct pshm_pmi_part_header header;
    char *records = part + sizeof(header);

    memcpy(&header, part, sizeof(header));
    header.first_rank += rank_offset;
    memcpy(part, &header, sizeof(header));
    for (size_t offset = 0; offset < header.size;) {
        struct pshm_pmi_record record;
        size_t size = pshm_pmi_read_record(records + offset, header.size - offset, &record);

        EXPECT(size > 0 && record.key_length == PMI_KEY_LENGTH &&
                   record.value_length >= PMI_KEY_LENGTH,
               "a rank has put a pair that is not the benchmark's");
        char *key = records + (record.key - records);
        write_digits(key + PMI_INDEX_DIGITS, PMI_RANK_DIGITS,
                     strtoul(key + PMI_INDEX_DIGITS, nullptr, 10) + rank_offset);
        memcpy(records + (record.value - records), key, PMI_KEY_LENGTH);
        offset += size;
    }
}

static void complete_exchange(evutil_socket_t, short, void *context)
{
    const struct node *node = context;
    size_t size = node->contribution_size;
    char *parts = allocate_zeroed(node->node_count, size);

    for (uint32_t i = 0; i < node->node_count; i++)
        shift_ranks(memcpy(parts + i * size, node->contribution, size), i * node->local_count);
    pshm_pmi_complete_exchange(node->service, parts, node->node_count * size);
    free(parts);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is the host table's
static void start_exchange(void *context, char *data, size_t size)
{
    struct node *node = context;

    node->contribution = data;
    node->contribution_size = size;
    EXPECT(event_base_once(node->event_base, -1, EV_TIMEOUT, complete_exchange, node, nullptr) == 0,
           "the exchange cannot be scheduled");
}

static void ignore_probe(void *, uint32_t)
{
}

static bool has_probes(void *, uint32_t)
{
    return false;
}

static void abort_job(void *, uint32_t rank, int, const char *message)
{
    errx(1, "rank %" PRIu32 " has aborted the job: %s", rank, message);
}

static int get_appnum(void *, uint32_t)
{
    return 0;
}

static const struct pshm_pmi_host host = {
    .start_exchange = start_exchange,
    .send_probe = ignore_probe,
    .has_probes = has_probes,
    .answer_probes = ignore_probe,
    .abort_job = abort_job,
    .get_appnum = get_appnum,
};

static bool authorize_client(void *context, const struct pshm_attach_request *request)
{
    const struct node *node = context;

    return request->credentials.uid == getuid() &&
           (request->purpose != PSHM_ATTACH_PMI ||
            pshm_pmi_add_connection(node->service, request->fd, request->rank,
                                    request->credentials.pid));
}

static void accept_clients(evutil_socket_t listener_fd, short, void *context)
{
    struct node *node = context;

    EXPECT(pshm_attach_serve(listener_fd, pshm_writer_get_fd(node->writer), authorize_client,
                             node) == 0,
           "a connection cannot be accepted");
}

static void reap_ranks(evutil_socket_t, short, void *context)
{
    struct node *node = context;

    for (int status; waitpid(-1, &status, WNOHANG) > 0; node->running_count--)
        EXPECT(status == 0, "a rank has failed with wait status %#x", status);
    if (node->running_count == 0)
        event_base_loopbreak(node->event_base);
}

static void start_rank(uint32_t rank, int listener_fd, char *command[])
{
    const struct pshm_environment environment = pshm_get_process_environment(nullptr);
    struct pshm_error error;
    pid_t pid = fork();

    if (pid < 0)
        err(1, "fork");
    if (pid > 0)
        return;
    close(listener_fd);
    char *rank_text = format_string("%" PRIu32, rank);
    setenv("PMIX_RANK", rank_text, 1);
    free(rank_text);
    EXPECT(pshm_connect_pmi_task(&environment, &error), "rank %" PRIu32 ": %s", rank, error.text);
    execvp(command[0], command);
    err(1, "%s", command[0]);
}

static void create_service(struct node *node, struct pshm_error *error)
{
    const struct pshm_identity identity = {
        .nspace = NSPACE,
        .pmix_version = "",
        .bfrops_module = "",
        .rank_count = node->node_count * node->local_count,
        .node_count = node->node_count,
    };
    uint32_t *local_ranks = allocate_zeroed(node->local_count, sizeof(*local_ranks));

    EXPECT(pshm_writer_create(&identity, &(struct pshm_writer_options){}, error, &node->writer) ==
               0,
           "%s", error->text);
    pshm_writer_set_uid(node->writer, getuid());
    for (uint32_t rank = 0; rank < identity.rank_count; rank++)
        pshm_writer_set_location(node->writer, rank, rank / node->local_count,
                                 rank % node->local_count);
    for (uint32_t rank = 0; rank < node->local_count; rank++)
        local_ranks[rank] = rank;
    node->service = pshm_pmi_service_create(&(struct pshm_pmi_config){
        .event_base = node->event_base,
        .writer = node->writer,
        .error = error,
        .host = &host,
        .context = node,
        .limits = PSHM_PMI_DEFAULT_LIMITS,
        .job_id = NSPACE,
        .node_name = "node0",
        .local_ranks = local_ranks,
        .local_count = node->local_count,
    });
    EXPECT(node->service, "%s", error->text);
    free(local_ranks);
}

int main(int argc, char *argv[])
{
    EXPECT(argc > 3, "usage: pmix-bench-pmi-node NODE_COUNT RANKS_PER_NODE COMMAND...");
    struct node node = {
        .node_count = parse_number("NODE_COUNT", argv[1], 1, 65535),
        .local_count = parse_number("RANKS_PER_NODE", argv[2], 1, 1024),
        .event_base = event_base_new(),
    };
    const struct pshm_attach_address address = pshm_attach_make_address(getpid(), NSPACE);
    struct pshm_error error;
    int listener_fd = pshm_attach_listen(address.text, &error);

    EXPECT(listener_fd >= 0, "%s", error.text);
    create_service(&node, &error);
    struct event *listener =
        event_new(node.event_base, listener_fd, EV_READ | EV_PERSIST, accept_clients, &node);
    struct event *child_exit = evsignal_new(node.event_base, SIGCHLD, reap_ranks, &node);
    event_add(listener, nullptr);
    event_add(child_exit, nullptr);
    setenv(PSHM_ENV_ATTACH_SOCKET, address.text, 1);
    setenv("PMIX_NAMESPACE", NSPACE, 1);
    for (; node.running_count < node.local_count; node.running_count++)
        start_rank(node.running_count, listener_fd, argv + 3);
    event_base_dispatch(node.event_base);

    const struct pshm_pairs *pairs = pshm_get_pairs(pshm_writer_get_mapping(node.writer));
    printf("pmi_attached=%" PRIu64 " pmi_wire=%" PRIu64 " pmi_pairs=%" PRIu64 "\n",
           pairs->attached_ranks, pairs->wire_ranks, pairs->count);
    event_free(listener);
    event_free(child_exit);
    pshm_pmi_service_destroy(node.service);
    pshm_writer_destroy(node.writer);
    event_base_free(node.event_base);
    return 0;
}
