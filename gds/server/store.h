/* Storing a job's data: in the segment if possible, and otherwise in hash. */
#pragma once

#include "gds/server/job.h"

/* Stores in `proc`, or deletes from it if `scope` says so. `job` is its job or NULL. It leaves the
 * job's transaction open. */
pmix_status_t pshm_store_value(struct pshm_job *job, const pmix_proc_t *proc, pmix_scope_t scope,
                               const char *key, const pmix_value_t *value);

/* Stores and commits the values of a PMIX_PROC_DATA array as job data. */
pmix_status_t pshm_store_proc_data(struct pshm_job *job, const pmix_value_t *value);

/* These are members of struct pshm_server_operations. */
pmix_status_t pshm_server_store(struct pshm_server *server, const pmix_proc_t *proc,
                                pmix_scope_t scope, const char *key, const pmix_value_t *value);
void pshm_server_end_commit(struct pshm_server *server);
pmix_status_t pshm_server_apply_job_data(struct pshm_server *server, const char *nspace,
                                         const pmix_info_t info[], size_t info_count);
