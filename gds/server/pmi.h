/* Runs a job's PMI service on libpmix's progress thread, with the PMIx host as its transport. */
#pragma once

#include <sys/socket.h>

#include "gds/server/job.h"

/* Serves PMI to `rank` on a duplicate of `fd`, and starts the service if this is its first client.
 * Returns false if the server has no PMI service, or the service refuses the client. */
bool pshm_job_add_pmi_client(struct pshm_job *job, int fd, uint32_t rank, pid_t pid);
void pshm_job_stop_pmi(struct pshm_job *job);
