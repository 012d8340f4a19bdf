#include "tests/conformance/oracle.h"

#include "tests/conformance/job_data.h"
#include "tests/conformance/model.h"

#include <stdlib.h>

struct oracle {
    const struct scenario *scenario;
    struct model *reference_model, *actual_model;
};

static bool is_same_result(const struct record *a, const struct record *b)
{
    return a->status == b->status && a->type == b->type && a->digest == b->digest;
}

static const char *check_put_key(struct oracle *oracle, const struct record *reference,
                                 const struct record *actual)
{
    const struct step *get = &oracle->scenario->steps[actual->step_index];
    struct model_result bound = {};
    if (!is_unspecified_result(get, reference))
        bound = model_check_get(oracle->reference_model, reference, nullptr);
    else if (is_same_result(reference, actual))
        return nullptr;
    if (get->owner != get_caller(get) && bound.snapshot < get->extra_request_index)
        bound.snapshot = 0;
    const char *violation = model_check_get(oracle->actual_model, actual, &bound).violation;
    if (violation || is_same_result(reference, actual))
        return violation;
    if (actual->status == PMIX_SUCCESS)
        return reference->status == PMIX_SUCCESS && reference->digest == actual->digest
                   ? "not the type of the reference's result"
                   : nullptr;
    if (actual->status != PMIX_ERR_NOT_FOUND || reference->status != PMIX_SUCCESS)
        return "not the reference's status";
    return nullptr;
}

static void compare_results(struct oracle *oracle, struct comparison *comparison)
{
    const struct record *reference = comparison->reference, *actual = comparison->actual;
    comparison->outcome = is_same_result(reference, actual) ? OUTCOME_SAME : OUTCOME_MODEL;
    if (oracle->scenario->steps[actual->step_index].action == ACTION_GET && actual->key < KEY_NULL)
        comparison->violation = check_put_key(oracle, reference, actual);
    else if (comparison->outcome == OUTCOME_SAME)
        return;
    else if (is_derived_job_data(oracle->scenario, reference, actual))
        comparison->outcome = OUTCOME_DERIVED;
    else
        comparison->violation = "not the reference's result";
    if (comparison->violation)
        comparison->outcome = OUTCOME_VIOLATION;
}

/* Skips `record` and its duplicates, which the result of a get with a NULL key may contain. */
static const struct record *skip_duplicates(const struct record *record, const struct record *end)
{
    const struct record *next = record + 1;
    while (next < end && compare_record_keys(next, record) == 0 && next->digest == record->digest)
        next++;
    return next;
}

void oracle_check_run(const struct run *reference, const struct run *actual,
                      comparison_fn *callback, void *context)
{
    struct oracle oracle = {actual->scenario, model_create(reference), model_create(actual)};
    const struct record *left = reference->records, *left_end = left + reference->record_count;
    const struct record *right = actual->records, *right_end = right + actual->record_count;
    while (left < left_end || right < right_end) {
        int order = left == left_end     ? 1
                    : right == right_end ? -1
                                         : compare_record_keys(left, right);
        /* A key that only one result of a get with a NULL key contains is missing in the other. */
        struct record missing = order <= 0 ? *left : *right;
        set_not_found(&missing);
        struct comparison comparison = {
            .run = actual,
            .reference = order <= 0 ? left : &missing,
            .actual = order >= 0 ? right : &missing,
        };
        model_advance(oracle.reference_model, missing.step_index);
        model_advance(oracle.actual_model, missing.step_index);
        compare_results(&oracle, &comparison);
        callback(&comparison, context);
        left = order <= 0 ? skip_duplicates(left, left_end) : left;
        right = order >= 0 ? skip_duplicates(right, right_end) : right;
    }
    free(oracle.reference_model);
    free(oracle.actual_model);
}
