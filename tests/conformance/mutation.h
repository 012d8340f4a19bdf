/* Mutation testing of the oracle: injects one incorrect result at a time into a real result log. */
#pragma once

#include "tests/conformance/run.h"

enum mutation_kind {
    MUTATION_STALE,
    MUTATION_DELETED,
    MUTATION_NOT_FOUND,
    MUTATION_OUT_OF_SCOPE,
    MUTATION_UNCOMMITTED,
    MUTATION_KIND_COUNT,
};
extern const char *const mutation_kind_names[];

struct mutation_totals {
    uint64_t injected[MUTATION_KIND_COUNT], caught[MUTATION_KIND_COUNT];
};

/* Adds to `totals`, and prints each mutation that the oracle accepts. Restores `actual`. */
void mutate_run(const struct run *reference, struct run *actual, struct mutation_totals *totals);
