/* Runs a scenario under pmix-host, which must be on the PATH, as must pmix-scenario. */
#pragma once

#include "tests/conformance/result_log.h"
#include "tests/conformance/scenario.h"

struct variant {
    const char *name;
    const char *stores, *modes; /* for pmix-host's --store and --mode */
};

struct run {
    const struct scenario *scenario;
    const struct variant *variant;
    struct record *records; /* of all ranks, sorted by step, then by key */
    size_t record_count;
    uint64_t *put_digests;      /* by step index */
    uint64_t attached_mask;     /* the ranks that read the segment */
    uint64_t shmem_server_mask; /* the ranks whose server uses pmix-shm */
};

/* Prints the cause to stderr and returns false if the job fails or a rank has an unexpected access
 * mode. */
bool run_scenario(const struct scenario *scenario, const struct variant *variant, struct run *run);
/* Also after run_scenario() has failed. */
void run_destroy(struct run *run);

/* Prints the seed, variant, step and key of `record`, without a newline. */
void print_location(const struct run *run, const struct record *record);
