/* Moving data from the segment of a job in PSHM_JOB_SHARED to hash, permanently. */
#pragma once

#include "gds/server/job.h"

pmix_status_t pshm_migrate_rank(struct pshm_job *job, pmix_rank_t rank);

/* Moves the job to PSHM_JOB_MIGRATED, for the reason in job->error. */
pmix_status_t pshm_migrate_job(struct pshm_job *job);

/* Logs job->error, once for the job. */
void pshm_log_migration(struct pshm_job *job);
