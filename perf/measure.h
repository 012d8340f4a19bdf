/* Repeats runs, each in separate processes, so that a backend's crash is reported as a result. */
#pragma once

#include "perf/single_run.h"

struct options {
    struct workload workload;
    unsigned backends[BACKEND_COUNT];
    size_t backend_count;
    uint32_t repeats, timeout;
    bool skip_growth;
};

struct result {
    enum backend backend;
    const char *failure; /* NULL, "failed", "crashed", "timed-out" or "out-of-memory" */
    uint32_t run_count;
    double metrics[METRIC_COUNT]; /* medians */
};

constexpr int MAX_REPEATS = 101;

/* Stores one result for each of `options->backends`. Prints progress to stderr. */
void run_benchmark(const struct options *options, struct result *results);
