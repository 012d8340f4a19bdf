/* A scenario: the geometry of a job, and every PMIx call that each of its ranks makes.
 *
 * Barriers order the calls so that one gds always returns the same results: ranks of one node never
 * get concurrently, and no rank gets while another puts or commits. */
#pragma once

#include "tests/support/job_info.h"

constexpr int MAX_RANKS = 16;

/* The keys that ranks put or get. From KEY_JOB_DATA_FIRST on, they are keys that the host sets. */
enum key {
    KEY_SHARED_FIRST, /* every rank may put these */
    KEY_LONG = 4,     /* its name has PMIX_MAX_KEYLEN bytes */
    KEY_ANY_SCOPE,    /* its scope changes from put to put; that of the others is fixed */
    KEY_UNIQUE,       /* its name contains its owner's rank, for gets with PMIX_RANK_UNDEF */
    KEY_QUALIFIED_0,  /* one name, with two qualifiers */
    KEY_QUALIFIED_1,
    KEY_STORED, /* by PMIx_Store_internal, for any rank */
    KEY_NEVER_PUT,
    KEY_NULL,
    KEY_JOB_DATA_FIRST,
};
#define QUALIFIER "scenario.qualifier"

enum action {
    ACTION_PUT,
    ACTION_STORE,
    ACTION_COMMIT,
    ACTION_BARRIER,
    ACTION_COLLECT,
    ACTION_GET
};
enum wait_mode {
    WAIT_BLOCKING,
    WAIT_OPTIONAL,
    WAIT_IMMEDIATE
};
enum realm {
    REALM_NONE,
    REALM_JOB,
    REALM_SESSION,
    REALM_SESSION_BY_ID,
    REALM_APP,
    REALM_APP_BY_NUMBER,
    REALM_NODE,
    REALM_NODE_BY_NAME,
    REALM_NODE_BY_ID,
    REALM_COUNT,
};
/* The subset of the PMIx API that a scenario uses. */
enum profile {
    PROFILE_FULL,
    PROFILE_BASIC,    /* what ds21, shmem2 and shmem3 can execute */
    PROFILE_PORTABLE, /* what ranks on any libpmix from 3.2 can execute */
};
extern const char *const profile_names[];

struct step {
    enum action action;
    uint64_t rank_mask; /* the ranks that execute the step; only fences have several */
    pmix_rank_t owner;
    unsigned key;
    pmix_scope_t scope; /* of a put, or the PMIX_DATA_SCOPE of a get; else PMIX_SCOPE_UNDEF */
    uint64_t value_seed;
    /* Gets only. */
    pmix_rank_t rank; /* as requested: the owner, or a special rank */
    enum wait_mode wait_mode;
    enum realm realm;
    uint32_t realm_id;
    bool refresh, nonblocking;
    /* The last get, up to this one, with which a rank of the caller's node may request a key that
     * the owner has deleted and put again; or 0. hash loses such a key, so its ranks send a request
     * that those of pmix-shm do not. The reply has all earlier commits of the owner. */
    size_t extra_request_index;
};

struct scenario {
    struct layout layout;
    enum host_type host_type;
    enum profile profile;
    struct step *steps;
    size_t step_count;
};

struct scenario scenario_generate(uint32_t seed, enum profile profile);
void scenario_destroy(struct scenario *scenario);

static inline pmix_rank_t get_caller(const struct step *step)
{
    return __builtin_ctzll(step->rank_mask);
}

static inline bool has_rank(uint64_t rank_mask, pmix_rank_t rank)
{
    return rank_mask >> rank & 1;
}

static inline bool is_same_node(const struct scenario *scenario, pmix_rank_t a, pmix_rank_t b)
{
    return scenario->layout.node_by_rank[a] == scenario->layout.node_by_rank[b];
}

struct key_name {
    pmix_key_t text;
};
struct key_name get_key_name(unsigned key, pmix_rank_t owner);
extern const unsigned key_count;
/* The last keys below key_count, which are not in the node realm. */
constexpr int NON_NODE_KEY_COUNT = 13;

/* Whether `put` deletes its key, which needs PMIx 7. */
bool is_deletion(const struct step *put);
/* Whether the scope of `put` includes `reader`. */
bool is_in_scope(const struct scenario *scenario, const struct step *put, pmix_rank_t reader);
/* The index of the owner's first commit after `put`, or SIZE_MAX. */
size_t find_commit(const struct scenario *scenario, const struct step *put);
/* A one-line description of `step`, for free(). */
char *format_step(const struct step *step);
