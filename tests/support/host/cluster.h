/* pmix-host: a coordinator process and one process for each node, connected by socket pairs.
 *
 * The coordinator does not use PMIx. It routes messages, concatenates the contributions to
 * collectives and counts running jobs. It never blocks, so a node may send from any thread at any
 * time. */
#pragma once

#include "tests/support/server.h"

constexpr int MAX_NODES = 64;
constexpr int MAX_MODES = 64;

enum store {
    STORE_SHMEM,
    STORE_HASH,
    STORE_DEFAULT,
    STORE_SHMEM_OR_HASH
};
enum corruption {
    CORRUPTION_TRUNCATE,
    CORRUPTION_ALL_BYTES,
    CORRUPTION_PAYLOAD
};

struct options {
    struct job_geometry geometry;
    enum host_type host_type;
    unsigned stores[MAX_NODES]; /* enum store, repeated over the nodes */
    size_t store_count;
    unsigned modes[MAX_MODES]; /* enum mode, repeated over the ranks */
    size_t mode_count;
    uint32_t jobs, timeout;
    uint32_t corrupt_fence;
    enum corruption corruption;
    bool share_topology, accept_tools, keep_going, malformed_jobs, usage;
    const char *server_hostnames[MAX_NODES]; /* NULL for the node's name */
    const char *map_domain;
    const char *fence_directory;
    const char *temp_directory;
    char **argv;
};

enum message_kind {
    /* To the coordinator. */
    MESSAGE_CONTRIBUTION, /* a node's contribution to the collective `tag` among `nodes` */
    MESSAGE_DONE,         /* the node's ranks of one job have all exited */
    MESSAGE_FAILED,
    /* From node to node. */
    MESSAGE_MODEX_REQUEST, /* a pmix_proc_t */
    MESSAGE_SPAWN,         /* a struct spawn */
    /* To a node. */
    MESSAGE_REPLY, /* all contributions in node order, or the result of a request */
    MESSAGE_START, /* run job number `tag` */
    MESSAGE_END,   /* every rank has exited: report and deregister */
    MESSAGE_ABORT,
    MESSAGE_EXIT,
};

struct message {
    enum message_kind kind;
    pmix_status_t status;
    uint32_t from;
    uint64_t nodes; /* a bit for each receiver or participant */
    uint64_t tag;
    void *request; /* the requester's own pointer, returned in the reply */
    size_t size;   /* of the bytes that follow */
};

static inline uint64_t get_node_bit(uint32_t node)
{
    return UINT64_C(1) << node;
}

static inline uint64_t make_node_mask(uint32_t count)
{
    return UINT64_MAX >> (MAX_NODES - count);
}

/* Starts the nodes and serves them. Returns the exit status of pmix-host. */
int coordinator_run(const struct options *options);
/* The main function of a node's process. `socket_fd` is connected to the coordinator. */
void node_run(const struct options *options, uint32_t index, int socket_fd);
