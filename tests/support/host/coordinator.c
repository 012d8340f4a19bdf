#include "tests/support/host/cluster.h"
#include "tests/support/support.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <signal.h>
#include <stdcountof.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct collective {
    TAILQ_ENTRY(collective) link;
    uint64_t tag, nodes, received_mask;
    void *requests[MAX_NODES];
    struct evbuffer *contributions[MAX_NODES];
};

static struct {
    const struct options *options;
    struct event_base *base;
    struct bufferevent *connections[MAX_NODES];
    pid_t pids[MAX_NODES];
    TAILQ_HEAD(, collective) collectives;
    uint32_t jobs_started, running_count, live_node_count;
    bool failed, exiting;
} coordinator;

static void route_message(const struct message *message, const void *bytes)
{
    for (uint32_t node = 0; node < coordinator.options->geometry.nodes; node++)
        if (message->nodes & get_node_bit(node)) {
            bufferevent_write(coordinator.connections[node], message, sizeof(*message));
            if (message->size)
                bufferevent_write(coordinator.connections[node], bytes, message->size);
        }
}

static void broadcast_message(enum message_kind kind, uint64_t tag)
{
    route_message(&(struct message){.kind = kind, .tag = tag, .nodes = UINT64_MAX}, nullptr);
}

static void start_job_or_exit(void)
{
    if (coordinator.failed || coordinator.jobs_started == coordinator.options->jobs) {
        coordinator.exiting = true;
        broadcast_message(MESSAGE_EXIT, 0);
        return;
    }
    coordinator.running_count = coordinator.options->geometry.nodes;
    broadcast_message(MESSAGE_START, ++coordinator.jobs_started);
}

static void finish_collective(struct collective *collective)
{
    struct evbuffer *result = evbuffer_new();
    for (uint32_t node = 0; node < MAX_NODES; node++)
        if (collective->contributions[node]) {
            evbuffer_add_buffer(result, collective->contributions[node]);
            evbuffer_free(collective->contributions[node]);
        }
    for (uint32_t node = 0; node < MAX_NODES; node++)
        route_message(&(struct message){.kind = MESSAGE_REPLY,
                                        .nodes = collective->nodes & get_node_bit(node),
                                        .request = collective->requests[node],
                                        .size = evbuffer_get_length(result)},
                      evbuffer_pullup(result, -1));
    evbuffer_free(result);
    TAILQ_REMOVE(&coordinator.collectives, collective, link);
    free(collective);
}

/* Adds to the oldest collective with the message's tag that has no contribution from its node. */
static void add_contribution(const struct message *message, const void *bytes)
{
    struct collective *collective;
    TAILQ_FOREACH (collective, &coordinator.collectives, link)
        if (collective->tag == message->tag &&
            !(collective->received_mask & get_node_bit(message->from)))
            break;
    if (!collective) {
        collective = allocate_zeroed(1, sizeof(*collective));
        collective->tag = message->tag;
        collective->nodes = message->nodes;
        TAILQ_INSERT_TAIL(&coordinator.collectives, collective, link);
    }
    collective->received_mask |= get_node_bit(message->from);
    collective->requests[message->from] = message->request;
    collective->contributions[message->from] = evbuffer_new();
    evbuffer_add(collective->contributions[message->from], bytes, message->size);
    if (collective->received_mask == collective->nodes)
        finish_collective(collective);
}

static void handle_message(const struct message *message, const void *bytes)
{
    if (message->kind == MESSAGE_CONTRIBUTION) {
        add_contribution(message, bytes);
    } else if (message->kind == MESSAGE_FAILED) {
        coordinator.failed = true;
        if (!coordinator.options->keep_going)
            broadcast_message(MESSAGE_ABORT, 0);
    } else if (message->kind == MESSAGE_DONE) {
        if (--coordinator.running_count == 0) {
            broadcast_message(MESSAGE_END, coordinator.jobs_started);
            start_job_or_exit();
        }
    } else {
        if (message->kind == MESSAGE_SPAWN)
            coordinator.running_count += coordinator.options->geometry.nodes;
        route_message(message, bytes);
    }
}

static void on_readable(struct bufferevent *link, void *)
{
    struct evbuffer *input = bufferevent_get_input(link);
    struct message message;
    while (evbuffer_copyout(input, &message, sizeof(message)) == sizeof(message)) {
        size_t total_size = sizeof(message) + message.size;
        if (evbuffer_get_length(input) < total_size)
            return;
        handle_message(&message, evbuffer_pullup(input, (ssize_t)total_size) + sizeof(message));
        evbuffer_drain(input, total_size);
    }
}

static void on_closed(struct bufferevent *link, short, void *data)
{
    pid_t *pid = data;
    siginfo_t child_status = {};
    bufferevent_disable(link, EV_READ | EV_WRITE);
    /* The node stays a zombie, so that its process group keeps its ID until it is killed. */
    waitid(P_PID, *pid, &child_status, WEXITED | WNOWAIT);
    bool exited_cleanly =
        coordinator.exiting && child_status.si_code == CLD_EXITED && child_status.si_status == 0;
    if (!exited_cleanly) {
        warnx("the server of %s ended with %s %d", get_hostname(pid - coordinator.pids).text,
              child_status.si_code == CLD_EXITED ? "status" : "signal", child_status.si_status);
        coordinator.failed = true;
    }
    if (--coordinator.live_node_count == 0 || !coordinator.exiting)
        event_base_loopbreak(coordinator.base);
}

static void on_interrupt(evutil_socket_t signal_number, short, void *)
{
    warnx("%s", signal_number == SIGALRM ? "timed out" : "interrupted");
    coordinator.failed = true;
    event_base_loopbreak(coordinator.base);
}

/* Each node leads a process group that contains its ranks. */
static void fork_nodes(int *sockets)
{
    for (uint32_t node = 0; node < coordinator.options->geometry.nodes; node++) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
            err(1, "socketpair");
        sockets[node] = pair[0];
        coordinator.pids[node] = fork();
        if (coordinator.pids[node] < 0)
            err(1, "fork");
        setpgid(coordinator.pids[node], 0);
        if (coordinator.pids[node] == 0) {
            for (uint32_t index = 0; index <= node; index++)
                close(sockets[index]);
            node_run(coordinator.options, node, pair[1]);
            exit(0);
        }
        close(pair[1]);
    }
}

static void run_event_loop(void)
{
    static const int signals[] = {SIGALRM, SIGINT, SIGTERM};
    struct event *signal_events[countof(signals)];
    for (size_t i = 0; i < countof(signals); i++) {
        signal_events[i] = evsignal_new(coordinator.base, signals[i], on_interrupt, nullptr);
        evsignal_add(signal_events[i], nullptr);
    }
    signal(SIGPIPE, SIG_IGN);
    alarm(coordinator.options->timeout);
    start_job_or_exit();
    event_base_dispatch(coordinator.base);
    alarm(0);
    for (size_t i = 0; i < countof(signals); i++)
        event_free(signal_events[i]);
}

int coordinator_run(const struct options *options)
{
    uint32_t nodes = options->geometry.nodes;
    int sockets[MAX_NODES] = {};
    coordinator.options = options;
    coordinator.live_node_count = nodes;
    TAILQ_INIT(&coordinator.collectives);
    fork_nodes(sockets);

    coordinator.base = event_base_new();
    for (uint32_t node = 0; node < nodes; node++) {
        evutil_make_socket_nonblocking(sockets[node]);
        coordinator.connections[node] =
            bufferevent_socket_new(coordinator.base, sockets[node], BEV_OPT_CLOSE_ON_FREE);
        bufferevent_setcb(coordinator.connections[node], on_readable, nullptr, on_closed,
                          &coordinator.pids[node]);
        bufferevent_enable(coordinator.connections[node], EV_READ);
    }
    run_event_loop();

    for (uint32_t node = 0; node < nodes; node++) {
        kill(-coordinator.pids[node], SIGKILL);
        waitpid(coordinator.pids[node], nullptr, 0);
        bufferevent_free(coordinator.connections[node]);
    }
    event_base_free(coordinator.base);
    return coordinator.failed;
}
