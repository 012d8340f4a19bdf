/* Job data that pmix-shm derives from the node and proc maps. */
#pragma once

#include "tests/conformance/result_log.h"
#include "tests/conformance/scenario.h"

/* Whether `reference` is missing or is Slurm's incorrect node ID, and `actual` matches the maps. */
bool is_derived_job_data(const struct scenario *scenario, const struct record *reference,
                         const struct record *actual);
