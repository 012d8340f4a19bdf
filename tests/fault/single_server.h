/* A PMIx server in the calling process, for tests that implement the host of node0. Each function
 * exits on failure. */
#pragma once

#include "tests/support/server.h"

/* `store` is shmem, hash or default. The server's files go in $TMPDIR. */
void start_server(const char *store, pmix_server_module_t *upcalls);

/* Returns $TMPDIR. */
const char *get_server_directory(void);
/* Checks the status of a blocking PMIx_server_register_*() call. */
void check_registration(pmix_status_t status);

struct job create_job(const char *nspace, uint32_t node_count, uint32_t ranks_per_node,
                      enum host_type host_type);
/* Registers a job as Slurm does, without its clients. */
struct job register_job(const char *nspace, uint32_t node_count, uint32_t ranks_per_node);
void register_client(const struct job *job, pmix_rank_t rank, uid_t uid, gid_t gid);

/* Returns the child's exit status as a shell reports it. */
int wait_for_child(pid_t pid);
