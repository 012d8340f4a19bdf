/* One run of a workload on one backend. */
#pragma once

#include "perf/workload.h"

enum backend {
    BACKEND_DEFAULT,
    BACKEND_HASH,
    BACKEND_SHMEM, /* default settings */
    BACKEND_DIRECT_OFF,
    BACKEND_FAST,
    BACKEND_FALLBACK,
    BACKEND_ABSENT,
    BACKEND_NULL, /* "floor" in --stores and in the results */
    BACKEND_COUNT,
};
extern const char *const backend_names[];

/* Indexes below PHASE_COUNT are the durations of the phases, in seconds. A metric that does not
 * apply is NAN. */
enum metric {
    METRIC_TOTAL_TIME = PHASE_COUNT,
    METRIC_NS_PER_GET,     /* CPU time of the server and the ranks */
    METRIC_SPEEDUP,        /* relative to BACKEND_DEFAULT */
    METRIC_PRIVATE_MEMORY, /* MiB, as are the next four */
    METRIC_PAGE_TABLES,
    METRIC_SHARED_MEMORY,
    METRIC_TOTAL_MEMORY,
    METRIC_MEMORY_GROWTH, /* relative to a one-node job */
    METRIC_SOCKET_GETS,
    METRIC_REFENCE_BYTES, /* bytes that later fences added to the segment */
    METRIC_TIME_RATIO,    /* total time divided by that of a one-node job; MPI ranks only */
    METRIC_COUNT,
};

/* Empty directories that the caller creates and removes. */
struct run_directories {
    char *temp;
    char *shm; /* on tmpfs, for the MPI library's shared memory; NULL without MPI ranks */
};

/* Runs node 0 in the calling process, which must not use PMIx before or after. Sets all `metrics`
 * except those that are relative to another run. Exits on failure. */
void run_workload(const struct workload *workload, enum backend backend,
                  struct run_directories directories, int remote_fd, double *metrics);
