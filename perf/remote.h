/* Simulates every node but node 0, with a memfd that contains all data that they send. It is
 * written once, before timing starts, and is used by every run. */
#pragma once

#include "perf/workload.h"

#include <pmix_server.h>

/* Starts a server in the calling process, and fills the empty file `fd`. */
void remote_synthesize(const struct workload *workload, const char *tmpdir, int fd);

/* Maps and closes `fd`. Returns upcalls that reply with its data. */
pmix_server_module_t *remote_open(const struct workload *workload, int fd);
/* Removes the file's pages from the caller's page tables. An access faults them in again. */
void remote_unmap_pages(void);
