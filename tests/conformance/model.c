#include "tests/conformance/model.h"

#include "tests/support/support.h"

#include <stdcountof.h>
#include <stdlib.h>
#include <sys/param.h>

constexpr int MAX_EVENTS = 64;

struct step_list {
    size_t count;
    const struct step *items[MAX_EVENTS];
};

/* What one reader has seen of one owner. */
struct reader_state {
    size_t snapshot;               /* the newest that a value has come from */
    size_t key_snapshot[KEY_NULL]; /* the newest that a result for each key has come from */
    bool has_sent_request;
    size_t first_request_snapshot; /* the oldest that the reply to the first request can contain */
    bool has_requested_remote_scope;
};

struct model {
    const struct run *run;
    const struct scenario *scenario;
    size_t next_step;
    struct step_list writes[MAX_RANKS][KEY_NULL]; /* by the calling rank */
    struct step_list commits[MAX_RANKS];
    size_t node_snapshot[MAX_RANKS][MAX_RANKS];        /* the oldest allowed, by node and owner */
    struct reader_state readers[MAX_RANKS][MAX_RANKS]; /* by reader and owner */
};

/* One result that is being checked. */
struct query {
    const struct model *model;
    const struct step *get;
    const struct record *result;
    const struct model_result *reference; /* may be NULL */
    pmix_rank_t reader;
    struct reader_state *state;
    size_t node_snapshot;
    bool attached;
};

struct model *model_create(const struct run *run)
{
    struct model *model = allocate_zeroed(1, sizeof(*model));
    model->run = run;
    model->scenario = run->scenario;
    return model;
}

static void append_step(struct step_list *list, const struct step *step)
{
    EXPECT(list->count < MAX_EVENTS, "a rank exceeds MAX_EVENTS");
    list->items[list->count++] = step;
}

static size_t get_index(const struct model *model, const struct step *step)
{
    return step - model->scenario->steps;
}

/* Snapshots are numbered from 0, the empty one, to the count of the owner's commits. */
static size_t get_snapshot(const struct model *model, pmix_rank_t owner, size_t number)
{
    return number ? get_index(model, model->commits[owner].items[number - 1]) : 0;
}

/* Delivers the last commit of each rank in `rank_mask` to the node of each. */
static void deliver_commits(struct model *model, uint64_t rank_mask)
{
    const struct layout *layout = &model->scenario->layout;
    for (pmix_rank_t reader = 0; reader < layout->geometry.size; reader++)
        for (pmix_rank_t owner = 0; owner < layout->geometry.size; owner++)
            if (has_rank(rank_mask, reader) && has_rank(rank_mask, owner))
                model->node_snapshot[layout->node_by_rank[reader]][owner] =
                    get_snapshot(model, owner, model->commits[owner].count);
}

static bool may_send_request(const struct step *get)
{
    return get->wait_mode != WAIT_OPTIONAL || get->refresh;
}

/* A server also returns a local peer's PMIX_REMOTE values to these gets. */
static bool requests_remote_scope(const struct step *get)
{
    return get->scope == PMIX_REMOTE || get->scope == PMIX_GLOBAL || get->refresh ||
           (get->rank == PMIX_RANK_UNDEF && get->wait_mode != WAIT_OPTIONAL);
}

static bool may_skip_server(const struct step *get)
{
    return get->wait_mode == WAIT_OPTIONAL || get->key == KEY_NULL || get->rank == PMIX_RANK_UNDEF;
}

static size_t get_node_snapshot(const struct model *model, const struct step *get)
{
    return model->node_snapshot[model->scenario->layout.node_by_rank[get_caller(get)]][get->owner];
}

static void apply_request(struct model *model, const struct step *get)
{
    struct reader_state *state = &model->readers[get_caller(get)][get->owner];
    if (!state->has_sent_request)
        state->first_request_snapshot = get_node_snapshot(model, get);
    state->has_sent_request = true;
    state->has_requested_remote_scope |= requests_remote_scope(get);
}

void model_advance(struct model *model, size_t step_index)
{
    for (; model->next_step < step_index; model->next_step++) {
        const struct step *step = &model->scenario->steps[model->next_step];
        if (step->action == ACTION_PUT || step->action == ACTION_STORE)
            append_step(&model->writes[get_caller(step)][step->key], step);
        if (step->action == ACTION_COMMIT)
            append_step(&model->commits[get_caller(step)], step);
        if (step->action == ACTION_COMMIT || step->action == ACTION_COLLECT)
            deliver_commits(model, step->rank_mask);
        if (step->action == ACTION_GET && step->rank == step->owner && may_send_request(step))
            apply_request(model, step);
    }
}

/* The last put or deletion before step `end` in `scope`, or NULL. PMIX_SCOPE_UNDEF selects the
 * reader's own writes, in all scopes. */
static const struct step *find_write(const struct query *query, pmix_scope_t scope, size_t end)
{
    pmix_rank_t writer = scope == PMIX_SCOPE_UNDEF ? query->reader : query->get->owner;
    const struct step_list *writes = &query->model->writes[writer][query->result->key];
    for (size_t i = writes->count; i-- > 0;) {
        const struct step *write = writes->items[i];
        if (get_index(query->model, write) < end && write->owner == query->get->owner &&
            (scope == PMIX_SCOPE_UNDEF || write->scope == scope || write->scope == PMIX_GLOBAL ||
             is_deletion(write)))
            return write;
    }
    return nullptr;
}

static bool matches_write(const struct query *query, const struct step *write)
{
    if (!write || is_deletion(write))
        return query->result->status != PMIX_SUCCESS;
    return query->result->status == PMIX_SUCCESS &&
           query->result->digest == query->model->run->put_digests[get_index(query->model, write)];
}

static size_t get_reference_snapshot(const struct query *query)
{
    return query->reference ? query->reference->snapshot : 0;
}

/* The step index of the last deletion of the key in `snapshot`, or 0. */
static size_t find_deletion(const struct query *query, size_t snapshot)
{
    const struct step_list *writes = &query->model->writes[query->get->owner][query->result->key];
    for (size_t i = writes->count; i-- > 0;)
        if (is_deletion(writes->items[i]) && get_index(query->model, writes->items[i]) < snapshot)
            return get_index(query->model, writes->items[i]);
    return 0;
}

/* The oldest snapshot that the commits and fences allow. A client on the socket may return a copy
 * from an earlier reply, until the key is deleted. */
static size_t get_required_snapshot(const struct query *query)
{
    const struct step *get = query->get;
    if (query->attached)
        return query->node_snapshot;
    if (query->result->status != PMIX_SUCCESS)
        return may_skip_server(get) ? 0 : query->node_snapshot;
    if (!query->state->has_sent_request)
        return query->node_snapshot;
    return MAX(query->state->first_request_snapshot, find_deletion(query, query->node_snapshot));
}

/* A direct modex reply omits deletions, so the key may lag behind the owner's other keys. */
static bool has_undelivered_deletion(const struct query *query)
{
    pmix_rank_t owner = query->get->owner;
    size_t last_commit = get_snapshot(query->model, owner, query->model->commits[owner].count);
    return find_deletion(query, last_commit) > query->node_snapshot;
}

/* A fence repeats old deletions, so hash loses a key that was put again, in a client or server. */
static bool is_lost_key(const struct query *query)
{
    uint64_t shmem_server_mask = query->model->run->shmem_server_mask;
    bool reads_hash = (!query->attached && may_skip_server(query->get)) ||
                      !has_rank(shmem_server_mask, query->reader) ||
                      !has_rank(shmem_server_mask, query->get->owner);
    return query->result->status != PMIX_SUCCESS && reads_hash &&
           find_deletion(query, query->node_snapshot) && get_reference_snapshot(query) == 0;
}

/* Whether the get may return a local peer's PMIX_REMOTE value from `snapshot`. The value for this
 * node takes precedence, unless the get names PMIX_REMOTE or the reference disregards it too. */
static bool may_return_remote_scope(const struct query *query, size_t snapshot)
{
    const struct step *get = query->get, *local_write = find_write(query, PMIX_LOCAL, snapshot);
    bool may_use_copy = !query->attached || get->rank == PMIX_RANK_UNDEF;
    if (query->result->status != PMIX_SUCCESS ||
        !(requests_remote_scope(get) || (may_use_copy && query->state->has_requested_remote_scope)))
        return false;
    return get->scope == PMIX_REMOTE || !local_write || !query->reference ||
           query->reference->is_remote_scope;
}

/* The oldest snapshot from `oldest` on that has the result; SIZE_MAX if there is none. */
static struct model_result find_snapshot(const struct query *query, size_t oldest)
{
    pmix_rank_t owner = query->get->owner;
    bool local = is_same_node(query->model->scenario, query->reader, owner);
    for (size_t number = 0; number <= query->model->commits[owner].count; number++) {
        size_t snapshot = get_snapshot(query->model, owner, number);
        if (snapshot < oldest)
            continue;
        if (matches_write(query, find_write(query, local ? PMIX_LOCAL : PMIX_REMOTE, snapshot)))
            return (struct model_result){.snapshot = snapshot};
        if (local && may_return_remote_scope(query, snapshot) &&
            matches_write(query, find_write(query, PMIX_REMOTE, snapshot)))
            return (struct model_result){.snapshot = snapshot, .is_remote_scope = true};
    }
    return (struct model_result){.snapshot = SIZE_MAX};
}

static struct model_result check_peer_result(const struct query *query)
{
    struct reader_state *state = query->state;
    size_t *key_snapshot = &state->key_snapshot[query->result->key];
    const struct {
        size_t oldest;
        const char *violation;
    } bounds[] = {
        {0, "in no snapshot of the reader's scope"},
        {get_required_snapshot(query), "older than a commit or fence allows"},
        {*key_snapshot, "older than an earlier result for the key"},
        {has_undelivered_deletion(query) ? 0 : state->snapshot,
         "older than an earlier result for the owner"},
        {get_reference_snapshot(query), "older than the reference's result"},
    };
    struct model_result match = {};
    for (size_t i = 0; i < countof(bounds); i++) {
        match = find_snapshot(query, MAX(match.snapshot, bounds[i].oldest));
        if (match.snapshot == SIZE_MAX)
            return (struct model_result){.violation =
                                             is_lost_key(query) ? nullptr : bounds[i].violation};
    }
    *key_snapshot = match.snapshot;
    /* A refresh on the socket may renew a single key. */
    if (query->result->status == PMIX_SUCCESS &&
        (query->attached || !(query->get->refresh || state->has_requested_remote_scope)))
        state->snapshot = MAX(state->snapshot, match.snapshot);
    return match;
}

/* libpmix stores the reply to a request for the caller's own rank over the caller's later writes.
 * Returns the put that such a reply has restored as the result, or NULL. */
static const struct step *find_put_in_own_reply(const struct query *query,
                                                const struct step *last_write)
{
    size_t snapshot = 0;
    for (const struct step *step = query->model->scenario->steps; step <= query->get; step++) {
        if (step->rank_mask != query->get->rank_mask)
            continue;
        if (step->action == ACTION_COMMIT)
            snapshot = get_index(query->model, step);
        if (step < last_write || step->action != ACTION_GET || !may_send_request(step) ||
            (step->rank != query->reader && step->rank != PMIX_RANK_UNDEF))
            continue;
        const struct step *puts[] = {find_write(query, PMIX_LOCAL, snapshot),
                                     find_write(query, PMIX_REMOTE, snapshot)};
        for (size_t i = 0; i < countof(puts); i++)
            if (matches_write(query, puts[i]))
                return puts[i];
    }
    return nullptr;
}

/* Each of the reader's own writes counts as a snapshot, and the last one as the newest. */
static struct model_result check_own_result(const struct query *query)
{
    size_t current = get_index(query->model, query->get);
    const struct step *last_write = find_write(query, PMIX_SCOPE_UNDEF, current);
    if (matches_write(query, last_write))
        return (struct model_result){.snapshot = current};
    const struct step *put = last_write && query->result->status == PMIX_SUCCESS
                                 ? find_put_in_own_reply(query, last_write)
                                 : nullptr;
    if (put && get_index(query->model, put) >= get_reference_snapshot(query))
        return (struct model_result){.snapshot = get_index(query->model, put)};
    return (struct model_result){.violation = "not the reader's own last write"};
}

struct model_result model_check_get(struct model *model, const struct record *result,
                                    const struct model_result *reference)
{
    const struct step *get = &model->scenario->steps[result->step_index];
    pmix_rank_t reader = get_caller(get);
    const struct query query = {
        .model = model,
        .get = get,
        .result = result,
        .reference = reference,
        .reader = reader,
        .state = &model->readers[reader][get->owner],
        .node_snapshot = get_node_snapshot(model, get),
        .attached = has_rank(model->run->attached_mask, reader),
    };
    bool found = result->status == PMIX_SUCCESS;

    if (get->rank == PMIX_RANK_WILDCARD)
        return (struct model_result){.violation = found ? "found at PMIX_RANK_WILDCARD" : nullptr};
    if (reader != get->owner && result->key != KEY_STORED)
        return check_peer_result(&query);
    return check_own_result(&query);
}

bool is_unspecified_result(const struct step *get, const struct record *result)
{
    /* An array with the value from each of the caller's scopes. */
    if (get->scope == PMIX_GLOBAL && get->rank == get_caller(get))
        return true;
    /* PMIX_DATA_SCOPE may exclude the key, a refresh omits PMIX_LOCAL values, and libpmix 4.2 does
     * not find qualified values. */
    bool qualified = result->key == KEY_QUALIFIED_0 || result->key == KEY_QUALIFIED_1;
    return result->status != PMIX_SUCCESS && (get->scope != PMIX_SCOPE_UNDEF || get->refresh ||
                                              (PMIX_VERSION_MAJOR < 5 && qualified));
}
