/* Calls to the PMIx host that libpmix does not make itself. Make them on the progress thread, and
 * without the module's lock: the host holds locks of its own while it calls back. */
#pragma once

#include "gds/abi/types.h"

/* Called on the progress thread, from an event of its own.
 * `data` is NULL on failure, and valid only during the call. */
typedef void pshm_host_reply_fn(const pmix_proc_t *proc, const char *data, size_t size);

/* An all-gather of bytes among the servers of a namespace, which no rank's fence can be confused
 * with. `data` must stay valid until the reply, whose `proc` is the namespace's wildcard. */
void pshm_host_gather(const char *nspace, char *data, size_t size,
                      pshm_host_reply_fn *handle_reply);
/* Asks for a remote rank's data, as a get would. Returns false if its node seems unreachable.
 * A failure is then replied at once, and the host's own reply may still follow. */
bool pshm_host_request_rank(const pmix_proc_t *proc, pshm_host_reply_fn *handle_reply);
void pshm_host_abort(const pmix_proc_t *proc, int exit_status, const char *message);

/* The number of other servers' requests that wait for this local rank to commit. */
size_t pshm_count_remote_requests(const pmix_proc_t *proc);
/* Answers them without data. */
void pshm_answer_remote_requests(const pmix_proc_t *proc);
