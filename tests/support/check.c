/* pmix-check: a PMIx client that exchanges endpoints and checks every result. */
#include "tests/support/client.h"
#include "tests/support/layout.h"
#include "tests/support/usage.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: pmix-check [OPTION]...\n"
    "Puts an endpoint, fences, checks that of every rank, and prints\n"
    "'rank R of JOB: ok, mode MODE', where MODE is segment, segment,fast or socket.\n"
    "\n"
    "  --bytes N       size of an endpoint (512)\n"
    "  --rounds N      repeat N times, each with a new key (1)\n"
    "  --same-key      put the same key in every round, and expect the newest value\n"
    "  --fence NAME    collect, barrier (direct modex after a fence) or none (collect)\n"
    "  --failing-round N\n"
    "                  the fence of round N may fail: report it, and check the earlier rounds\n"
    "  --job-map       check each rank's hostname, node ID and local rank (needs pmix-host)\n"
    "  --leak-gets N   get a peer's endpoint N more times, and expect the heap not to grow\n";

enum fence {
    FENCE_COLLECT,
    FENCE_BARRIER,
    FENCE_NONE
};

static struct {
    uint32_t bytes, rounds, failing_round, leak_gets;
    enum fence fence;
    bool same_key, job_map;
} options = {.bytes = 512, .rounds = 1};

static void parse_options(int argc, char **argv)
{
    static const char *const fence_names[] = {"collect", "barrier", "none", nullptr};
    static const struct option long_options[] = {
        {"bytes", required_argument, nullptr, 'b'},
        {"rounds", required_argument, nullptr, 'r'},
        {"same-key", no_argument, nullptr, 's'},
        {"fence", required_argument, nullptr, 'f'},
        {"failing-round", required_argument, nullptr, 'B'},
        {"job-map", no_argument, nullptr, 'm'},
        {"leak-gets", required_argument, nullptr, 'l'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    for (int option; (option = getopt_long(argc, argv, "", long_options, nullptr)) != -1;) {
        // clang-format off
        switch (option) {
        case 'b': options.bytes = parse_number("--bytes", optarg, 0, INT32_MAX); break;
        case 'r': options.rounds = parse_number("--rounds", optarg, 1, INT32_MAX); break;
        case 's': options.same_key = true; break;
        case 'f': options.fence = parse_name("--fence", optarg, fence_names); break;
        case 'B': options.failing_round = parse_number("--failing-round", optarg, 1,
                                                       INT32_MAX); break;
        case 'm': options.job_map = true; break;
        case 'l': options.leak_gets = parse_number("--leak-gets", optarg, 1, INT32_MAX); break;
        case 'h': fputs(usage, stdout); exit(0);
        default: errx(2, "try --help");
        }
        // clang-format on
    }
}

static char *format_round_key(uint32_t round)
{
    return format_string("check.endpoint.%u", options.same_key ? 1 : round);
}

static void check_round(uint32_t round)
{
    char *key = format_round_key(round);
    check_endpoints(self.nspace, key, round, options.bytes);
    free(key);
}

static void run_round(uint32_t round)
{
    char *key = format_round_key(round);
    put_endpoint(PMIX_GLOBAL, key, round, options.bytes);
    free(key);
    MUST(PMIx_Commit());
    if (round == options.failing_round) {
        pmix_status_t status = fence_job(true);
        if (status != PMIX_SUCCESS)
            printf("rank %u of %s: the fence failed with %s\n", self.rank, self.nspace,
                   PMIx_Error_string(status));
        for (uint32_t earlier_round = 1; earlier_round < round; earlier_round++)
            check_round(earlier_round);
        return;
    }
    if (options.fence != FENCE_NONE)
        MUST(fence_job(options.fence == FENCE_COLLECT));
    check_round(round);
    /* No rank may put the next version while a peer still expects this one. */
    if (options.same_key)
        MUST(fence_job(false));
}

static void check_job_map(void)
{
    struct layout layout = layout_create(read_geometry_variable());
    uint32_t job_size = get_job_size(self.nspace);
    EXPECT(job_size == layout.geometry.size, "PMIX_JOB_SIZE is %u, expected %u", job_size,
           layout.geometry.size);
    for (pmix_proc_t peer = make_proc(self.nspace, 0); peer.rank < layout.geometry.size;
         peer.rank++) {
        uint32_t node = layout.node_by_rank[peer.rank];
        char *hostname = get_optional_string(&peer, PMIX_HOSTNAME);
        EXPECT(hostname && strcmp(hostname, get_hostname(node).text) == 0,
               "rank %u: PMIX_HOSTNAME of rank %u is %s, expected node%u", self.rank, peer.rank,
               hostname ? hostname : "not set", node);
        free(hostname);
        uint32_t node_id = get_number(&peer, PMIX_NODEID, nullptr, 0);
        EXPECT(node_id == node, "rank %u: PMIX_NODEID of rank %u is %u, expected %u", self.rank,
               peer.rank, node_id, node);
        uint32_t local_rank = get_number(&peer, PMIX_LOCAL_RANK, nullptr, 0);
        EXPECT(local_rank == layout.local_rank[peer.rank],
               "rank %u: PMIX_LOCAL_RANK of rank %u is %u, expected %u", self.rank, peer.rank,
               local_rank, layout.local_rank[peer.rank]);
    }
    layout_destroy(&layout);
}

/* A leak of even the smallest allocation in each get exceeds BYTES_ALLOWED_PER_GET. */
static void check_gets_do_not_leak(void)
{
    constexpr int BYTES_ALLOWED_PER_GET = 8;
    pmix_proc_t peer = make_proc(self.nspace, get_job_size(self.nspace) - 1 - self.rank);
    char *key = format_round_key(options.rounds);
    size_t heap_before = get_own_usage().heap;
    for (uint32_t i = 0; i < options.leak_gets; i++)
        check_endpoint(&peer, key, options.rounds, options.bytes);
    size_t heap_after = get_own_usage().heap;
    EXPECT(heap_after <= heap_before + (size_t)options.leak_gets * BYTES_ALLOWED_PER_GET,
           "rank %u: %u gets leaked %zu bytes", self.rank, options.leak_gets,
           heap_after - heap_before);
    free(key);
}

int main(int argc, char **argv)
{
    parse_options(argc, argv);
    client_init();
    if (options.job_map)
        check_job_map();
    for (uint32_t round = 1; round <= options.rounds; round++)
        run_round(round);
    if (options.leak_gets)
        check_gets_do_not_leak();
    client_finish();
    return 0;
}
