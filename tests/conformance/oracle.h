/* Checks a result log against the model, and against the log of a stock gds, the reference. */
#pragma once

#include "tests/conformance/run.h"

enum outcome {
    OUTCOME_SAME,
    OUTCOME_MODEL,
    OUTCOME_DERIVED,
    OUTCOME_VIOLATION,
    OUTCOME_COUNT,
};

struct comparison {
    const struct run *run;
    const struct record *reference, *actual;
    enum outcome outcome;
    const char *violation; /* for OUTCOME_VIOLATION */
};

typedef void comparison_fn(const struct comparison *comparison, void *context);

/* Calls `callback` for each record of `actual`. With `reference` equal to `actual`, only the model
 * can report a violation. */
void oracle_check_run(const struct run *reference, const struct run *actual,
                      comparison_fn *callback, void *context);
