/* Writing the job map: the values that the host gives for each rank. */
#pragma once

#include "shmem/writer/writer.h"

struct pshm_proc_value {
    uint64_t key; /* from pshm_writer_intern() */
    struct pshm_value value;
};

/* Sets *values to a rank's values, each key once, which stay valid until the next call. It may be
 * called twice for a rank. Returns 0 or a negative errno. */
typedef int pshm_get_proc_info_fn(void *context, uint32_t rank,
                                  const struct pshm_proc_value **values, size_t *count);

/* Stores every rank's values in PSHM_SCOPE_INTERNAL: as a column where a key fits a layout, and in
 * the ranks' job data otherwise. Neither ever moves. Call it once, after pshm_writer_set_location()
 * and before any reader attaches. After a failure the writer can only be destroyed. */
int pshm_write_job_map(struct pshm_writer *writer, pshm_get_proc_info_fn *get_proc_info,
                       void *context);
