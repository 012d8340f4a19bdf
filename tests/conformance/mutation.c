/* What is incorrect is decided here, from the scenario and the two logs, without the model.
 *
 * A put is obsolete for a get if the real run did not return it and one of these holds:
 *   - the reader itself has overwritten it;
 *   - the reader's run has returned a later put of the key to the reader;
 *   - the reference returns a later put for this get, other than through its extra request;
 *   - a later put or deletion has been delivered: committed on the reader's node, or before a
 *     collecting fence of both ranks. For a client on the socket, only a deletion counts. */
#include "tests/conformance/mutation.h"

#include "tests/conformance/oracle.h"

#include <stdio.h>
#include <stdlib.h>

const char *const mutation_kind_names[] = {"stale", "deleted", "not-found", "out-of-scope",
                                           "uncommitted"};

struct mutator {
    const struct run *reference;
    struct run *actual;
    const struct scenario *scenario;
    struct mutation_totals *totals;
    struct record *target; /* in `actual` */
    const struct step *get;
    pmix_rank_t reader;
    bool caught;
};

static bool is_write_of_target(const struct mutator *mutator, const struct step *step)
{
    return step->key == mutator->target->key && step->owner == mutator->get->owner &&
           (step->action == ACTION_PUT ||
            (step->action == ACTION_STORE && get_caller(step) == mutator->reader));
}

static bool is_visible_write(const struct mutator *mutator, const struct step *step)
{
    return is_write_of_target(mutator, step) &&
           (step->action == ACTION_STORE || is_in_scope(mutator->scenario, step, mutator->reader));
}

static uint64_t get_digest(const struct mutator *mutator, const struct step *put)
{
    return mutator->actual->put_digests[put - mutator->scenario->steps];
}

/* The only put of the target's key with `digest`. NULL if there is none, or if there are several,
 * as for types with few values. */
static const struct step *find_unique_put(const struct mutator *mutator, uint64_t digest)
{
    const struct step *found = nullptr;
    for (const struct step *put = mutator->scenario->steps; put < mutator->get; put++)
        if (is_write_of_target(mutator, put) && !is_deletion(put) &&
            get_digest(mutator, put) == digest) {
            if (found)
                return nullptr;
            found = put;
        }
    return found;
}

static bool is_delivered(const struct mutator *mutator, const struct step *write)
{
    const struct scenario *scenario = mutator->scenario;
    size_t commit = find_commit(scenario, write), end = mutator->get - scenario->steps;
    if (commit < end && is_same_node(scenario, mutator->reader, write->owner))
        return true;
    for (size_t i = commit; i < end; i++)
        if (scenario->steps[i].action == ACTION_COLLECT &&
            has_rank(scenario->steps[i].rank_mask, mutator->reader) &&
            has_rank(scenario->steps[i].rank_mask, write->owner))
            return true;
    return false;
}

/* Whether `run` returns `put` to the reader in a step from `first` to the target's. */
static bool is_returned(const struct mutator *mutator, const struct run *run,
                        const struct step *put, const struct step *first)
{
    for (size_t i = 0; i < run->record_count; i++) {
        const struct record *record = &run->records[i];
        const struct step *step = &mutator->scenario->steps[record->step_index];
        if (step >= first && step <= mutator->get && record != mutator->target &&
            step->action == ACTION_GET && get_caller(step) == mutator->reader &&
            step->owner == put->owner && record->key == put->key &&
            record->status == PMIX_SUCCESS && find_unique_put(mutator, record->digest) == put)
            return true;
    }
    return false;
}

/* Whether the target must return `write` or something later. */
static bool is_required(const struct mutator *mutator, const struct step *write)
{
    if (get_caller(write) == mutator->reader)
        return is_deletion(write) ? mutator->target->status == PMIX_ERR_NOT_FOUND
                                  : is_returned(mutator, mutator->reference, write, mutator->get);
    if (is_deletion(write))
        return is_delivered(mutator, write);
    return (has_rank(mutator->actual->attached_mask, mutator->reader) &&
            is_delivered(mutator, write)) ||
           is_returned(mutator, mutator->actual, write, write) ||
           (find_commit(mutator->scenario, write) > mutator->get->extra_request_index &&
            is_returned(mutator, mutator->reference, write, mutator->get));
}

/* The last write of the target's key that the target must reflect, or NULL. */
static const struct step *find_required_write(const struct mutator *mutator)
{
    for (const struct step *write = mutator->get; write-- > mutator->scenario->steps;)
        if (is_visible_write(mutator, write) && is_required(mutator, write))
            return write;
    return nullptr;
}

static void note_violation(const struct comparison *comparison, void *context)
{
    struct mutator *mutator = context;
    mutator->caught |= comparison->actual == mutator->target && comparison->violation;
}

/* Replaces the target with the value of `put`, or with PMIX_ERR_NOT_FOUND if `put` is NULL. */
static void inject_result(struct mutator *mutator, enum mutation_kind kind, const struct step *put)
{
    struct record original = *mutator->target;
    set_not_found(mutator->target);
    if (put) {
        mutator->target->status = PMIX_SUCCESS;
        mutator->target->digest = get_digest(mutator, put);
    }
    mutator->caught = false;
    oracle_check_run(mutator->reference, mutator->actual, note_violation, mutator);
    *mutator->target = original;
    mutator->totals->injected[kind]++;
    mutator->totals->caught[kind] += mutator->caught;
    if (!mutator->caught) {
        print_location(mutator->actual, &original);
        printf(": the oracle accepts a %s result from step %td\n", mutation_kind_names[kind],
               put ? put - mutator->scenario->steps : -1);
    }
}

static bool is_deleted_after(const struct mutator *mutator, const struct step *put,
                             const struct step *last)
{
    for (const struct step *step = put; step <= last; step++)
        if (is_write_of_target(mutator, step) && is_deletion(step))
            return true;
    return false;
}

static void mutate_target(struct mutator *mutator)
{
    const struct step *get = mutator->get, *required = find_required_write(mutator);
    bool is_plain_get = get->scope == PMIX_SCOPE_UNDEF && !get->refresh && get->rank == get->owner;
    bool attached = has_rank(mutator->actual->attached_mask, mutator->reader);
    bool found = mutator->target->status == PMIX_SUCCESS;
    size_t get_index = get - mutator->scenario->steps;

    for (const struct step *put = mutator->scenario->steps; put < get; put++) {
        if (!is_write_of_target(mutator, put) ||
            find_unique_put(mutator, get_digest(mutator, put)) != put ||
            (found && mutator->target->digest == get_digest(mutator, put)))
            continue;
        if (get_caller(put) != mutator->reader && find_commit(mutator->scenario, put) > get_index)
            inject_result(mutator, MUTATION_UNCOMMITTED, put);
        else if (!is_visible_write(mutator, put)) {
            if (put->scope != PMIX_REMOTE || (attached && is_plain_get))
                inject_result(mutator, MUTATION_OUT_OF_SCOPE, put);
        } else if (required && put < required)
            inject_result(
                mutator,
                is_deleted_after(mutator, put, required) ? MUTATION_DELETED : MUTATION_STALE, put);
    }
    bool bypasses_hash = attached && has_rank(mutator->actual->shmem_server_mask, get->owner);
    if (found && is_plain_get && required &&
        !is_deleted_after(mutator, bypasses_hash ? required : mutator->scenario->steps, get))
        inject_result(mutator, MUTATION_NOT_FOUND, nullptr);
}

void mutate_run(const struct run *reference, struct run *actual, struct mutation_totals *totals)
{
    struct mutator mutator = {
        .reference = reference, .actual = actual, .scenario = actual->scenario, .totals = totals};
    for (size_t i = 0; i < actual->record_count; i++) {
        mutator.target = &actual->records[i];
        mutator.get = &actual->scenario->steps[mutator.target->step_index];
        mutator.reader = get_caller(mutator.get);
        bool is_duplicate = i > 0 && compare_record_keys(mutator.target - 1, mutator.target) == 0;
        if (mutator.get->action == ACTION_GET && mutator.target->key < KEY_NULL &&
            mutator.get->rank != PMIX_RANK_WILDCARD && !is_duplicate)
            mutate_target(&mutator);
    }
}
