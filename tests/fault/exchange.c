/* pmix-exchange: a short job that exercises a commit, a rewrite, segment growth, a fence and direct
 * modex. Its results are the same in every access mode, because no key is read before it has its
 * final value. It prints a failed call with its status, and "WRONG" for an incorrect value.
 *
 * libpmix can complete a fence without a rank that has died, whose earlier commit stays valid. The
 * first version of a rewritten value is therefore reported as "OLD", and each rank prints a line
 * after it commits the second, so the caller can check whether the first was valid. With
 * "exit-early", rank 0 exits between that put and its commit. */
#include "tests/support/client.h"
#include "tests/support/layout.h"

#include <stdio.h>
#include <string.h>

constexpr int SMALL_SIZE = 100;
/* Enough keys to reallocate the key dictionary in a later region of the segment. */
constexpr int EXTRA_KEY_COUNT = 24;

static pmix_value_t *get_value(const pmix_proc_t *peer, const char *key, bool optional)
{
    pmix_value_t *value = nullptr;
    char *description = format_string("rank %u: getting %s of rank %u", self.rank, key, peer->rank);
    check_status(
        PMIx_Get(peer, key, optional ? &TRUE_INFO(PMIX_OPTIONAL) : nullptr, optional, &value),
        description);
    free(description);
    return value;
}

static void check_and_release(pmix_value_t *value, bool is_expected, const pmix_proc_t *peer,
                              const char *key)
{
    EXPECT(is_expected, "rank %u: WRONG value for %s of rank %u", self.rank, key, peer->rank);
    PMIX_VALUE_RELEASE(value);
}

static void check_bytes(const pmix_proc_t *peer, const char *key, uint32_t version, size_t size)
{
    pmix_value_t *value = get_value(peer, key, false);
    check_and_release(value, is_endpoint(value, peer, key, version, size), peer, key);
}

/* Uses PMIX_OPTIONAL, as Open MPI does, so a miss is not forwarded to the server. */
static void check_job_map(const pmix_proc_t *peer, const struct layout *layout)
{
    struct hostname host = get_hostname(layout->node_by_rank[peer->rank]);
    pmix_value_t *value = get_value(peer, PMIX_HOSTNAME, true);
    check_and_release(value,
                      value->type == PMIX_STRING && strcmp(value->data.string, host.text) == 0,
                      peer, PMIX_HOSTNAME);
    value = get_value(peer, PMIX_LOCAL_RANK, true);
    check_and_release(value, value->data.uint16 == layout->local_rank[peer->rank], peer,
                      PMIX_LOCAL_RANK);
}

static void check_peer(const pmix_proc_t *peer, size_t large_size)
{
    pmix_value_t *value = get_value(peer, "rewritten", false);
    EXPECT(!is_endpoint(value, peer, "rewritten", 1, SMALL_SIZE), "rank %u: OLD value of rank %u",
           self.rank, peer->rank);
    check_and_release(value, is_endpoint(value, peer, "rewritten", 2, large_size), peer,
                      "rewritten");

    value = get_value(peer, "packed", false);
    check_and_release(value, value->type == PMIX_TIMEVAL && value->data.tv.tv_sec == peer->rank,
                      peer, "packed");

    MUST(PMIx_Store_internal(peer, "private", &VALUE(PMIX_UINT32, uint32, peer->rank)));
    value = get_value(peer, "private", true);
    check_and_release(value, value->data.uint32 == peer->rank, peer, "private");
}

static void commit_and_fence(bool collect)
{
    MUST(PMIx_Commit());
    MUST(fence_job(collect));
}

int main(int argc, char **argv)
{
    bool exits_early = argc == 3 && strcmp(argv[2], "exit-early") == 0;
    EXPECT(argc == 2 || exits_early, "usage: pmix-exchange BYTES [exit-early]");
    size_t large_size = parse_number("BYTES", argv[1], 0, INT32_MAX);
    struct layout layout = layout_create(read_geometry_variable());
    client_init();

    put_endpoint(PMIX_GLOBAL, "rewritten", 1, SMALL_SIZE);
    MUST(PMIx_Put(PMIX_GLOBAL, "packed", &VALUE(PMIX_TIMEVAL, tv.tv_sec, self.rank)));
    commit_and_fence(true);

    put_endpoint(PMIX_GLOBAL, "rewritten", 2, large_size);
    for (unsigned i = 0; self.rank == 0 && i < EXTRA_KEY_COUNT; i++) {
        char key[16];
        snprintf(key, sizeof(key), "extra.%u", i);
        MUST(PMIx_Put(PMIX_LOCAL, key, &VALUE(PMIX_UINT32, uint32, i)));
    }
    EXPECT(!exits_early || self.rank != 0, "rank 0 exits before its commit");
    MUST(PMIx_Commit());
    printf("rank %u has rewritten its value\n", self.rank);
    MUST(fence_job(true));
    for (pmix_proc_t peer = make_proc(self.nspace, 0); peer.rank < layout.geometry.size;
         peer.rank++) {
        check_job_map(&peer, &layout);
        check_peer(&peer, large_size);
    }

    put_endpoint(PMIX_GLOBAL, "uncollected", 1, SMALL_SIZE);
    commit_and_fence(false);
    for (pmix_proc_t peer = make_proc(self.nspace, 0); peer.rank < layout.geometry.size;
         peer.rank++)
        check_bytes(&peer, "uncollected", 1, SMALL_SIZE);
    layout_destroy(&layout);
    client_finish();
    return 0;
}
