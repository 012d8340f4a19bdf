#include "tests/conformance/scenario.h"

#include "tests/support/support.h"

#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const profile_names[] = {"full", "basic", "portable", nullptr};

static const char *const job_data_keys[] = {
    PMIX_JOB_SIZE,       PMIX_JOBID,
    PMIX_UNIV_SIZE,      PMIX_MAX_PROCS,
    PMIX_JOB_NUM_APPS,   PMIX_NUM_NODES,
    PMIX_NODE_LIST,      PMIX_SESSION_ID,
    PMIX_SPAWNED,        PMIX_NPROC_OFFSET,
    PMIX_APPNUM,         PMIX_APP_SIZE,
    PMIX_APPLDR,         PMIX_APP_ARGV,
    PMIX_WDIR,           PMIX_LOCAL_SIZE,
    PMIX_NODE_SIZE,      PMIX_LOCAL_PEERS,
    PMIX_LOCALLDR,       PMIX_HOSTNAME,
    PMIX_NODEID,         PMIX_LOCAL_RANK,
    PMIX_NODE_RANK,      PMIX_APP_RANK,
    PMIX_GLOBAL_RANK,    PMIX_RANK,
    PMIX_REINCARNATION,  PMIX_CPUSET,
    PMIX_PARENT_ID,      KEY_JOB_TEST_VALUE,
    KEY_RANK_TEST_VALUE, KEY_NODE_TEST_VALUE,
    KEY_APP_TEST_VALUE,  KEY_SESSION_TEST_VALUE,
};

const unsigned key_count = KEY_JOB_DATA_FIRST + countof(job_data_keys);

struct key_name get_key_name(unsigned key, pmix_rank_t owner)
{
    struct key_name name = {""};
    if (key >= KEY_JOB_DATA_FIRST)
        snprintf(name.text, sizeof(name.text), "%s", job_data_keys[key - KEY_JOB_DATA_FIRST]);
    else if (key == KEY_LONG)
        memset(name.text, 'k', PMIX_MAX_KEYLEN);
    else if (key == KEY_UNIQUE)
        snprintf(name.text, sizeof(name.text), "scenario.only.%u", owner);
    else if (key == KEY_QUALIFIED_0 || key == KEY_QUALIFIED_1)
        snprintf(name.text, sizeof(name.text), "scenario.qualified");
    else if (key != KEY_NULL)
        snprintf(name.text, sizeof(name.text), "scenario.%u", key);
    return name;
}

bool is_deletion(const struct step *put)
{
    return put->scope > PMIX_INTERNAL;
}

bool is_in_scope(const struct scenario *scenario, const struct step *put, pmix_rank_t reader)
{
    bool local = scenario->layout.node_by_rank[reader] == scenario->layout.node_by_rank[put->owner];
    return reader == put->owner || put->scope == PMIX_GLOBAL || is_deletion(put) ||
           put->scope == (local ? PMIX_LOCAL : PMIX_REMOTE);
}

size_t find_commit(const struct scenario *scenario, const struct step *put)
{
    for (size_t i = put - scenario->steps; i < scenario->step_count; i++)
        if (scenario->steps[i].action == ACTION_COMMIT &&
            scenario->steps[i].rank_mask == put->rank_mask)
            return i;
    return SIZE_MAX;
}

void scenario_destroy(struct scenario *scenario)
{
    layout_destroy(&scenario->layout);
    free(scenario->steps);
}

char *format_step(const struct step *step)
{
    static const char *const actions[] = {"put", "store", "commit", "barrier", "collect", "get"};
    static const char *const wait_modes[] = {"", " optional", " immediate"};
    static const char *const scope_names[] = {"", " local", " remote", " global", " internal"};
    static const char *const realms[] = {"",        " job",        " session", " session-id",
                                         " app",    " app-number", " node",    " node-name",
                                         " node-id"};
    if (step->action >= ACTION_COMMIT && step->action != ACTION_GET)
        return format_string("ranks 0x%llx: %s", (unsigned long long)step->rank_mask,
                             actions[step->action]);
    pmix_rank_t rank = step->action == ACTION_GET ? step->rank : step->owner;
    char *rank_text = rank == PMIX_RANK_UNDEF      ? format_string("UNDEF")
                      : rank == PMIX_RANK_WILDCARD ? format_string("WILDCARD")
                                                   : format_string("%u", rank);
    char *id = step->realm ? format_string("=%u", step->realm_id) : format_string("%s", "");
    char *text = format_string(
        "rank %u: %s %.20s%s of %s%s%s%s%s%s%s", get_caller(step), actions[step->action],
        step->key == KEY_NULL ? "NULL" : get_key_name(step->key, step->owner).text,
        step->key == KEY_QUALIFIED_0   ? "#0"
        : step->key == KEY_QUALIFIED_1 ? "#1"
                                       : "",
        rank_text, is_deletion(step) ? " deleted" : scope_names[step->scope],
        wait_modes[step->wait_mode], realms[step->realm], id, step->refresh ? " refresh" : "",
        step->nonblocking ? " nb" : "");
    free(rank_text);
    free(id);
    return text;
}
