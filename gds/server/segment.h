/* The lifetime of a job's segment. */
#pragma once

#include "gds/server/job.h"

/* Creates an empty segment, and on success moves the job to PSHM_JOB_BUILDING. */
bool pshm_job_create_segment(struct pshm_job *job, uint32_t rank_count, uint32_t node_count);

/* Moves the job to `state`, which has no writer. Accepts a job without a segment. */
void pshm_job_destroy_segment(struct pshm_job *job, enum pshm_job_state state);
