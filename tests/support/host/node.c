/* A node's jobs. The main thread handles messages; one thread for each job waits for its ranks. */
#include "tests/support/host/node.h"

#include "tests/support/support.h"
#include "tests/support/usage.h"

#include <argz.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct running_job {
    TAILQ_ENTRY(running_job) link;
    struct job job;
    pid_t *pids; /* by local rank; 0 once it has exited */
    pthread_t wait_thread;
};

const struct options *node_options;
uint32_t node_index;

static int coordinator_fd;
static char *tmpdir;
static pthread_mutex_t send_lock = PTHREAD_MUTEX_INITIALIZER;
/* Guards the list, each job's pids, and `aborting`. */
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, running_job) jobs = TAILQ_HEAD_INITIALIZER(jobs);
static bool aborting;

/* Kills the node's process group if the connection to the coordinator is lost. */
static void transfer_bytes(bool sending, void *bytes, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        char *cursor = (char *)bytes + offset;
        ssize_t byte_count = sending ? send(coordinator_fd, cursor, size - offset, MSG_NOSIGNAL)
                                     : recv(coordinator_fd, cursor, size - offset, 0);
        if (byte_count > 0)
            offset += byte_count;
        else if (byte_count == 0 || errno != EINTR)
            kill(-getpid(), SIGKILL);
    }
}

void node_send(struct message message, const void *bytes, const struct request *request)
{
    message.from = node_index;
    if (request)
        message.request = memcpy(allocate_zeroed(1, sizeof(*request)), request, sizeof(*request));
    pthread_mutex_lock(&send_lock);
    transfer_bytes(true, &message, sizeof(message));
    transfer_bytes(true, (void *)bytes, message.size);
    pthread_mutex_unlock(&send_lock);
}

uint64_t node_get_proc_mask(const pmix_proc_t *proc)
{
    uint64_t node_mask = 0;
    struct running_job *running;
    pthread_mutex_lock(&jobs_lock);
    TAILQ_FOREACH (running, &jobs, link) {
        const struct layout *layout = &running->job.layout;
        if (strcmp(running->job.nspace, proc->nspace) != 0)
            continue;
        if (proc->rank == PMIX_RANK_WILDCARD)
            node_mask = make_node_mask(layout->geometry.nodes);
        else if (proc->rank < layout->geometry.size)
            node_mask = get_node_bit(layout->node_by_rank[proc->rank]);
    }
    pthread_mutex_unlock(&jobs_lock);
    return node_mask;
}

/* Returns whether the rank has exited, and reports it if it failed. */
static bool reap_rank(struct running_job *running, uint32_t local_rank)
{
    int status;
    pthread_mutex_lock(&jobs_lock);
    pid_t pid = running->pids[local_rank];
    bool has_exited = pid && waitpid(pid, &status, WNOHANG) == pid, expected = aborting;
    if (has_exited)
        running->pids[local_rank] = 0;
    pthread_mutex_unlock(&jobs_lock);
    if (has_exited && status != 0 && !expected) {
        warnx("rank %u of %s ended with %s %d",
              layout_get_local_ranks(&running->job.layout, node_index)[local_rank],
              running->job.nspace, WIFEXITED(status) ? "status" : "signal",
              WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        node_send((struct message){.kind = MESSAGE_FAILED}, nullptr, nullptr);
    }
    return has_exited;
}

/* Polls, since waiting for any child would reap those of libpmix and of other jobs. */
static void *wait_for_ranks(void *data)
{
    struct running_job *running = data;
    uint32_t local_size = layout_get_local_size(&running->job.layout, node_index);
    for (uint32_t remaining = local_size; remaining > 0; usleep(2000))
        for (uint32_t i = 0; i < local_size; i++)
            remaining -= reap_rank(running, i);
    node_send((struct message){.kind = MESSAGE_DONE}, nullptr, nullptr);
    return nullptr;
}

static void start_job(struct job job, char *const *argv)
{
    uint32_t local_size = layout_get_local_size(&job.layout, node_index);
    struct running_job *running = allocate_zeroed(1, sizeof(*running));
    job.layout.map_domain = node_options->map_domain;
    running->job = job;
    running->pids = allocate_zeroed(local_size, sizeof(*running->pids));
    pthread_mutex_lock(&jobs_lock);
    TAILQ_INSERT_TAIL(&jobs, running, link);
    pthread_mutex_unlock(&jobs_lock);

    struct infos infos = job_create_info(&job, node_index, tmpdir);
    MUST(server_register(&job, node_index, &infos));
    infos_destroy(&infos);
    if (node_options->malformed_jobs)
        register_malformed_jobs();
    for (uint32_t i = 0; i < local_size; i++) {
        pmix_rank_t rank = layout_get_local_ranks(&job.layout, node_index)[i];
        enum mode mode = node_options->modes[rank % node_options->mode_count];
        running->pids[i] = server_launch(&job, rank, mode, argv);
    }
    EXPECT(pthread_create(&running->wait_thread, nullptr, wait_for_ranks, running) == 0,
           "pthread_create");
}

static void start_numbered_job(uint64_t number)
{
    struct job job = {.layout = layout_create(node_options->geometry),
                      .host_type = node_options->host_type};
    snprintf(job.nspace, sizeof(job.nspace), "job%u", (unsigned)number);
    start_job(job, node_options->argv);
}

/* Distributes the spawned ranks cyclically over the nodes. */
static void start_spawned_job(const struct message *message, const struct spawn *spawn)
{
    const char *arguments = (const char *)(spawn + 1);
    size_t length = message->size - sizeof(*spawn);
    char **argv = allocate_zeroed(argz_count(arguments, length) + 1, sizeof(*argv));
    argz_extract(arguments, length, argv);
    uint32_t nodes = node_options->geometry.nodes;
    struct job_geometry geometry = {.nodes = spawn->size < nodes ? spawn->size : nodes,
                                    .size = spawn->size,
                                    .apps = 1,
                                    .distribution = DISTRIBUTION_CYCLIC};
    struct job job = {
        .layout = layout_create(geometry), .host_type = HOST_TYPE_PRRTE, .parent = spawn->parent};
    memcpy(job.nspace, spawn->nspace, sizeof(job.nspace));
    start_job(job, argv);
    free(argv);
    if (message->from == node_index) {
        struct request *request = message->request;
        request->callback.spawn(PMIX_SUCCESS, job.nspace, request->data);
        free(request);
    }
}

static void abort_jobs(void)
{
    struct running_job *running;
    pthread_mutex_lock(&jobs_lock);
    aborting = true;
    TAILQ_FOREACH (running, &jobs, link)
        for (uint32_t i = 0; i < layout_get_local_size(&running->job.layout, node_index); i++)
            if (running->pids[i])
                kill(running->pids[i], SIGKILL);
    pthread_mutex_unlock(&jobs_lock);
}

static void end_jobs(uint64_t number)
{
    struct hostname hostname = get_hostname(node_index);
    for (struct running_job *running; (running = TAILQ_FIRST(&jobs));) {
        pthread_join(running->wait_thread, nullptr);
        char *counters = server_get_counters(&running->job);
        printf("%s: %s: %s\n", hostname.text, running->job.nspace,
               counters ? counters : "no counters");
        free(counters);
        server_deregister(&running->job);
        pthread_mutex_lock(&jobs_lock);
        TAILQ_REMOVE(&jobs, running, link);
        pthread_mutex_unlock(&jobs_lock);
        layout_destroy(&running->job.layout);
        free(running->pids);
        free(running);
    }
    if (node_options->usage) {
        struct usage usage = get_own_usage();
        printf("%s: after job%u: descriptors=%zu mappings=%zu heap=%zu\n", hostname.text,
               (unsigned)number, usage.descriptors, usage.mappings, usage.heap);
    }
}

/* Returns false after MESSAGE_EXIT. */
static bool handle_next_message(void)
{
    struct message message;
    transfer_bytes(false, &message, sizeof(message));
    void *bytes = allocate_zeroed(message.size, 1);
    transfer_bytes(false, bytes, message.size);
    if (message.kind == MESSAGE_REPLY) {
        struct request *request = message.request;
        request->finish(request, message.status, bytes, message.size);
        free(request);
        return true;
    }
    if (message.kind == MESSAGE_MODEX_REQUEST)
        serve_modex_request(&message, bytes);
    else if (message.kind == MESSAGE_SPAWN)
        start_spawned_job(&message, bytes);
    else if (message.kind == MESSAGE_START)
        start_numbered_job(message.tag);
    else if (message.kind == MESSAGE_END)
        end_jobs(message.tag);
    else if (message.kind == MESSAGE_ABORT)
        abort_jobs();
    free(bytes);
    return message.kind != MESSAGE_EXIT;
}

void node_run(const struct options *options, uint32_t index, int socket_fd)
{
    static const char *const gds_by_store[] = {"shmem", "hash", nullptr, "shmem,hash"};
    node_options = options;
    node_index = index;
    coordinator_fd = socket_fd;
    tmpdir = format_string("%s/%s", options->temp_directory, get_hostname(index).text);
    if (mkdir(tmpdir, 0700) != 0)
        err(1, "creating %s", tmpdir);

    enum store store = options->stores[index % options->store_count];
    struct server_config config = {
        .node = index,
        .hostname = options->server_hostnames[index],
        .tmpdir = tmpdir,
        .gds = gds_by_store[store],
        .components = store == STORE_SHMEM || store == STORE_SHMEM_OR_HASH
                          ? get_component_directory()
                          : nullptr,
        .share_topology = options->share_topology,
        .accept_tools = options->accept_tools,
    };
    setenv("PMIX_HOST_NODE", get_hostname(index).text, 1); /* for preloaded libraries */
    server_start(&config, &node_upcalls);
    while (handle_next_message())
        continue;
    MUST(PMIx_server_finalize());
}
