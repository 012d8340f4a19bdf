/* Writing each rank's job data: what the host gave, and what follows from the maps. */
#pragma once

#include "gds/server/job.h"
#include "gds/server/job_info.h"

/* Call it after pshm_write_nodes(). It consumes the first array of each rank in parsed->procs, and
 * fills parsed->app_numbers. */
bool pshm_write_proc_info(struct pshm_job *job, struct pshm_job_info *parsed);
