/* The consistency model: which results a get of a put key may return.
 *
 * Each commit creates a snapshot of its rank's puts and deletions. A snapshot is identified by the
 * step index of its commit; snapshot 0 is empty. A get returns what one snapshot contains in the
 * reader's scope. The newest allowed snapshot is the last commit. The oldest follows from the
 * commits, the fences and the reader's earlier results. */
#pragma once

#include "tests/conformance/run.h"

struct model;

struct model_result {
    const char *violation; /* NULL if the result is allowed */
    size_t snapshot;       /* the oldest allowed snapshot that has the result, if it is from one */
    bool is_remote_scope;  /* the result is a local peer's PMIX_REMOTE value */
};

/* `run` supplies the scenario, the access modes and the digests of the puts. Release with free().
 */
struct model *model_create(const struct run *run);
/* Applies all steps before `step_index`, which must not decrease from call to call. */
void model_advance(struct model *model, size_t step_index);
/* Checks the result of a get of a key below KEY_NULL, and keeps it as a bound for later results. A
 * snapshot older than that of `reference`, unless it is NULL, is a violation. */
struct model_result model_check_get(struct model *model, const struct record *result,
                                    const struct model_result *reference);
/* Whether libpmix may return `result` with any gds, for a cause that the model does not cover. */
bool is_unspecified_result(const struct step *get, const struct record *result);
