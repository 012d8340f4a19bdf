#pragma once

#include "tools/inspect/job.h"
#include "tools/inspect/report.h"

/* Returns a new row: the job's namespace, user, size, and its attached and fallback counts. */
json_object *pshm_summarize_job(const struct pshm_inspected_job *job);
