/* Declarations for a node's process. All functions may be called from any thread. */
#pragma once

#include "tests/support/host/cluster.h"

/* The payload of MESSAGE_SPAWN. The child's arguments follow it, each NUL-terminated. */
struct spawn {
    pmix_nspace_t nspace;
    pmix_proc_t parent;
    uint32_t size;
};

/* A request that waits for a reply. `finish` owns `bytes`; the request is freed afterwards. */
struct request {
    void (*finish)(const struct request *request, pmix_status_t status, char *bytes, size_t size);
    union {
        pmix_modex_cbfunc_t modex;
        pmix_op_cbfunc_t op;
        pmix_info_cbfunc_t info;
        pmix_spawn_cbfunc_t spawn;
    } callback;
    void *data;
    pmix_proc_t *members;
    size_t member_count;
};

extern const struct options *node_options;
extern uint32_t node_index;
extern pmix_server_module_t node_upcalls;

/* Sends `message`, with a copy of `request` unless that is NULL. */
void node_send(struct message message, const void *bytes, const struct request *request);
/* A bit for each node that runs `proc`, which may be a wildcard; 0 if there is no such rank. */
uint64_t node_get_proc_mask(const pmix_proc_t *proc);

/* Replies to another node's MESSAGE_MODEX_REQUEST. */
void serve_modex_request(const struct message *message, const pmix_proc_t *proc);

pmix_status_t directory_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                                pmix_op_cbfunc_t callback, void *data);
pmix_status_t directory_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                               size_t count, pmix_lookup_cbfunc_t callback, void *data);
pmix_status_t directory_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                                  size_t count, pmix_op_cbfunc_t callback, void *data);

/* Registers each kind of malformed job, and prints the resulting status. */
void register_malformed_jobs(void);
/* Corrupts a fence's blob in place. Returns its new size. */
size_t corrupt_blob(enum corruption corruption, char *bytes, size_t size);
