/* The memory usage tables of `show`. */
#pragma once

#include "tools/inspect/job.h"

/* Reports the bytes by section and by key. Returns false if the segment is corrupt. */
bool pshm_show_bytes(struct pshm_inspected_job *job);
