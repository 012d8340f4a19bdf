/* pmix-changes deletions|deltas: a rank, for pmix-host, whose keys change between fences.
 *
 * After each step it prints "STEP KEY rank R sees A B C...", with the version that it gets from
 * each rank of the job, or '-' for none. */
#include "tests/support/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int VALUE_SIZE = 100;
constexpr int MAX_VERSION = 9;
constexpr int DELTA_ROUNDS = 4;
constexpr int SCOPE_COUNT = 4;
constexpr int KEY_COUNT = SCOPE_COUNT * SCOPE_COUNT;

static const struct {
    const char *name;
    pmix_scope_t scope;
} scopes[SCOPE_COUNT] = {
    {"local", PMIX_LOCAL},
    {"remote", PMIX_REMOTE},
    {"global", PMIX_GLOBAL},
    {"internal", PMIX_INTERNAL},
};

/* One for each scope to put it in and each scope to delete it from: "global/local". */
static char *keys[KEY_COUNT];

static void delete_key(pmix_scope_t scope, const char *key)
{
#if PMIX_VERSION_MAJOR >= 7
    MUST(PMIx_Put(scope - PMIX_LOCAL + PMIX_DEL_LOCAL, key, nullptr));
#else
    errx(1, "this PMIx cannot delete %s from scope %d", key, scope);
#endif
}

static char get_version_digit(const pmix_proc_t *owner, const char *key)
{
    pmix_value_t *value = nullptr;
    if (PMIx_Get(owner, key, &TRUE_INFO(PMIX_IMMEDIATE), 1, &value) != PMIX_SUCCESS)
        return '-';
    uint32_t version = 1;
    while (version <= MAX_VERSION && !is_endpoint(value, owner, key, version, VALUE_SIZE))
        version++;
    EXPECT(version <= MAX_VERSION, "rank %u never put this value of %s", owner->rank, key);
    PMIX_VALUE_RELEASE(value);
    return (char)('0' + version);
}

static void print_versions(const char *step, char *const *step_keys, size_t count)
{
    uint32_t size = get_job_size(self.nspace);
    char *row = allocate_zeroed(2 * size + 1, 1);
    for (size_t i = 0; i < count; i++) {
        for (pmix_proc_t peer = make_proc(self.nspace, 0); peer.rank < size; peer.rank++)
            sprintf(row + 2 * peer.rank, " %c", get_version_digit(&peer, step_keys[i]));
        printf("%s %s rank %u sees%s\n", step, step_keys[i], self.rank, row);
    }
    free(row);
}

/* libpmix may notify a client on the socket of a deletion only after the fence that delivered it,
 * so such a client gets one barrier later. */
static void exchange_and_print(const char *step, char *const *step_keys, size_t count)
{
    char *mode = get_access_mode(&self);
    bool on_socket = strcmp(mode, "socket") == 0;
    free(mode);
    MUST(PMIx_Commit());
    MUST(fence_job(true));
    if (!on_socket)
        print_versions(step, step_keys, count);
    MUST(fence_job(false));
    if (on_socket)
        print_versions(step, step_keys, count);
    MUST(fence_job(false));
}

static void put_all_keys(uint32_t version)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        put_endpoint(scopes[i / SCOPE_COUNT].scope, keys[i], version, VALUE_SIZE);
}

static void delete_all_keys(void)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        delete_key(scopes[i % SCOPE_COUNT].scope, keys[i]);
}

static void run_deletions(void)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        keys[i] =
            format_string("%s/%s", scopes[i / SCOPE_COUNT].name, scopes[i % SCOPE_COUNT].name);
    delete_all_keys();
    exchange_and_print("never-put", keys, KEY_COUNT);
    put_all_keys(1);
    exchange_and_print("put", keys, KEY_COUNT);
    delete_all_keys();
    exchange_and_print("deleted", keys, KEY_COUNT);
    exchange_and_print("fenced-again", keys, KEY_COUNT);
    put_all_keys(2);
    exchange_and_print("put-again", keys, KEY_COUNT);
    delete_all_keys();
    put_all_keys(3);
    exchange_and_print("deleted-then-put", keys, KEY_COUNT);
    put_all_keys(4);
    delete_all_keys();
    exchange_and_print("put-then-deleted", keys, KEY_COUNT);
}

/* Each fence carries a new key from all ranks and a changed key from one rank. It carries no other
 * key of an earlier round. */
static void run_deltas(void)
{
    keys[0] = "changing";
    put_endpoint(PMIX_GLOBAL, keys[0], 1, VALUE_SIZE);
    for (uint32_t round = 1; round <= DELTA_ROUNDS; round++) {
        keys[round] = format_string("new%u", round);
        put_endpoint(PMIX_GLOBAL, keys[round], round, VALUE_SIZE);
        if (self.rank == round - 1)
            put_endpoint(PMIX_GLOBAL, keys[0], round, VALUE_SIZE);
        exchange_and_print(keys[round], keys, round + 1);
    }
    exchange_and_print("unchanged", keys, DELTA_ROUNDS + 1);
    delete_key(PMIX_GLOBAL, keys[1]);
    exchange_and_print("deleted", keys, DELTA_ROUNDS + 1);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"deletions", "deltas", nullptr};
    static void (*const scenarios[])(void) = {run_deletions, run_deltas};
    EXPECT(argc == 2, "usage: pmix-changes deletions|deltas");
    unsigned scenario = parse_name("SCENARIO", argv[1], names);
    client_init();
    scenarios[scenario]();
    client_finish();
    return 0;
}
