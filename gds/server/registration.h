/* Registration. The maps and the proc data, on which hash would spend kilobytes for each rank, go
 * to the segment. hash receives the rest. */
#pragma once

#include "gds/server/job.h"

/* The first call that gives a job's size or maps creates its segment. */
pmix_status_t pshm_server_register_job(struct pshm_server *server, struct pmix_namespace_t *nspace,
                                       pmix_info_t info[], size_t info_count);
