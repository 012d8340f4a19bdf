/* The NUMA table of `show`. */
#pragma once

#include "tools/inspect/job.h"

/* Reports the NUMA nodes of a live segment's pages. */
void pshm_show_pages(const struct pshm_inspected_job *job);
