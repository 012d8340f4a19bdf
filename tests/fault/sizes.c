/* pmix-sizes: ranks that put and verify very small or very large data. */
#include "shmem/util/cleanup.h"
#include "tests/fault/process.h"
#include "tests/support/client.h"
#include "tests/support/layout.h"

#include <stdcountof.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static const char usage[] =
    "usage: pmix-sizes CASE NUMBER\n"
    "  empty 0           empty strings, byte objects and arrays\n"
    "  key-length N      keys of N bytes that differ only in the last byte\n"
    "  keys N            N keys on each node's first rank\n"
    "  sequential BYTES  each rank but 0 commits BYTES and exits; rank 0 reads all values\n"
    "  rlimit-as BYTES   rank 1 commits BYTES; only ranks 1 and 2 have enough RLIMIT_AS";

static void commit_and_fence(void)
{
    MUST(PMIx_Commit());
    MUST(fence_job(true));
}

static bool is_empty(const pmix_value_t *value)
{
    if (value->type == PMIX_STRING)
        return !value->data.string || !*value->data.string;
    if (value->type == PMIX_BYTE_OBJECT)
        return value->data.bo.size == 0;
    return !value->data.darray || value->data.darray->size == 0;
}

static void exchange_empty(uint32_t)
{
    const struct {
        const char *key;
        pmix_value_t value;
    } samples[] = {
        {"empty.string", VALUE(PMIX_STRING, string, "")},
        {"null.string", VALUE(PMIX_STRING, string, nullptr)},
        {"empty.bytes", {.type = PMIX_BYTE_OBJECT}},
        {"empty.array", VALUE(PMIX_DATA_ARRAY, darray, &(pmix_data_array_t){.type = PMIX_INT})},
    };
    for (size_t i = 0; i < countof(samples); i++)
        MUST(PMIx_Put(PMIX_GLOBAL, samples[i].key, (pmix_value_t *)&samples[i].value));
    commit_and_fence();
    for (pmix_proc_t peer = make_proc(self.nspace, get_job_size(self.nspace)); peer.rank-- > 0;)
        for (size_t i = 0; i < countof(samples); i++) {
            pmix_value_t *value;
            check_status(PMIx_Get(&peer, samples[i].key, nullptr, 0, &value), samples[i].key);
            EXPECT(value->type == samples[i].value.type && is_empty(value),
                   "%s of rank %u has the wrong type or is not empty", samples[i].key, peer.rank);
            PMIX_VALUE_RELEASE(value);
        }
}

static void exchange_long_keys(uint32_t length)
{
    PSHM_AUTO_FREE char *first = format_string("%0*u", (int)length, 1);
    PSHM_AUTO_FREE char *second = format_string("%0*u", (int)length, 2);
    put_endpoint(PMIX_GLOBAL, first, 1, 16);
    put_endpoint(PMIX_GLOBAL, second, 1, 16);
    commit_and_fence();
    check_endpoints(self.nspace, first, 1, 16);
    check_endpoints(self.nspace, second, 1, 16);
}

static void exchange_many_keys(uint32_t count)
{
    struct layout layout = layout_create(read_geometry_variable());
    char key[32];
    for (uint32_t i = 0; layout.local_rank[self.rank] == 0 && i < count; i++) {
        snprintf(key, sizeof(key), "key.%u", i);
        put_endpoint(PMIX_GLOBAL, key, 1, i % 100);
    }
    commit_and_fence();
    for (uint32_t node = 0; layout.local_rank[self.rank] != 0 && node < layout.geometry.nodes;
         node++) {
        pmix_proc_t first = make_proc(self.nspace, *layout_get_local_ranks(&layout, node));
        for (uint32_t i = 0; i < count; i++) {
            snprintf(key, sizeof(key), "key.%u", i);
            check_endpoint(&first, key, 1, i % 100);
        }
    }
    layout_destroy(&layout);
}

static void wait_for_commit(pmix_rank_t rank)
{
    pmix_proc_t peer = make_proc(self.nspace, rank);
    char *done_flag;
    while (!(done_flag = get_optional_string(&peer, "sequential.done")))
        usleep(10000);
    free(done_flag);
}

/* libpmix keeps several copies of a rank's own value, so each rank commits in turn and exits. */
[[noreturn]] static void commit_sequentially(uint32_t bytes)
{
    if (self.rank > 1)
        wait_for_commit(self.rank - 1);
    if (self.rank > 0) {
        put_endpoint(PMIX_LOCAL, "sequential.value", 1, bytes);
        MUST(PMIx_Put(PMIX_LOCAL, "sequential.done", &VALUE(PMIX_STRING, string, "done")));
        MUST(PMIx_Commit());
    } else {
        uint32_t rank_count = get_job_size(self.nspace);
        wait_for_commit(rank_count - 1);
        for (pmix_proc_t peer = make_proc(self.nspace, 1); peer.rank < rank_count; peer.rank++)
            check_endpoint(&peer, "sequential.value", 1, bytes);
    }
    PSHM_AUTO_FREE char *access_mode = get_access_mode(&self);
    printf("rank %u of %s: ok, mode %s\n", self.rank, self.nspace, access_mode);
    MUST(PMIx_Finalize(nullptr, 0));
    exit(0);
}

/* Rank 2's keys come after the large value, and are enough to reallocate the key dictionary. */
static void exchange_under_rlimit_as(uint32_t bytes)
{
    pmix_proc_t last_writer = make_proc(self.nspace, 2);
    char key[32];
    rlim_t limit = read_proc_status_size(getpid(), "VmSize") + bytes / 2;
    if (self.rank != 1 && self.rank != last_writer.rank &&
        setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) != 0)
        err(1, "setrlimit");
    if (self.rank == 1)
        put_endpoint(PMIX_GLOBAL, "large", 1, bytes);
    commit_and_fence();
    for (uint32_t i = 0; self.rank == last_writer.rank && i < 2000; i++) {
        snprintf(key, sizeof(key), "key.%u", i);
        put_endpoint(PMIX_LOCAL, key, 1, 16);
    }
    commit_and_fence();
    get_number(&last_writer, PMIX_LOCAL_RANK, &TRUE_INFO(PMIX_OPTIONAL), 1);
    check_endpoint(&last_writer, "key.1999", 1, 16);
}

int main(int argc, char **argv)
{
    static const char *const case_names[] = {"empty",      "key-length", "keys",
                                             "sequential", "rlimit-as",  nullptr};
    static void (*const cases[])(uint32_t) = {exchange_empty, exchange_long_keys,
                                              exchange_many_keys, commit_sequentially,
                                              exchange_under_rlimit_as};
    EXPECT(argc == 3, "%s", usage);
    unsigned case_index = parse_name("CASE", argv[1], case_names);
    uint32_t number = parse_number("NUMBER", argv[2], 0, INT32_MAX);
    client_init();
    cases[case_index](number);
    client_finish();
    return 0;
}
