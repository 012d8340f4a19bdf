/* PMIX_APP_SIZE and PMIX_APPLDR, which follow from the ranks' PMIX_APPNUM. */
#pragma once

#include "gds/server/job.h"
#include "gds/server/job_info.h"

/* Gives hash those of the two keys that the host omitted. Call it once hash has parsed->remainder.
 * Adds nothing if parsed->app_numbers does not determine every rank's application. */
pmix_status_t pshm_derive_app_info(struct pshm_job *job, const struct pshm_job_info *parsed);
