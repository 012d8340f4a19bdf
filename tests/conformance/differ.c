/* pmix-differ: runs seeded scenarios on a stock gds and on pmix-shm, and checks every result. */
#include "tests/conformance/mutation.h"
#include "tests/conformance/oracle.h"
#include "tests/support/support.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: pmix-differ [OPTION]...\n"
    "Runs seeded random scenarios on a stock gds and on pmix-shm. Checks every result against the\n"
    "consistency model and against the stock result. Prints each violation, then the totals.\n"
    "Exits with 1 on a violation, a failed run or an uncaught mutation. Needs pmix-host and\n"
    "pmix-scenario on the PATH, and $PMIX_SHM_LIBDIR. The timeout of each run is\n"
    "$PMIX_DIFFER_TIMEOUT seconds (120).\n"
    "\n"
    "  --seed N          the first scenario's seed (1)\n"
    "  --jobs N          run at least this many scenarios (1)\n"
    "  --gets N          continue until this many gets are compared (0)\n"
    "  --variants LIST   of attached, direct-off, fast, refused, absent, mixed, hash and default\n"
    "                    (all but the last two)\n"
    "  --reference NAME  hash or default: the stock gds to compare with (hash)\n"
    "  --profile NAME    full; basic, the subset of PMIx that every gds can run; or portable, the\n"
    "                    subset for ranks on any libpmix (full)\n"
    "  --mutate          also inject incorrect results into each log; the oracle must catch all\n"
    "  --print           print the first scenario's steps instead\n";

static const struct variant variants[] = {
    {"attached", "shmem", "attached"},
    {"direct-off", "shmem", "direct-off"},
    {"fast", "shmem", "fast"},
    {"refused", "shmem", "refused"},
    {"absent", "shmem", "absent"},
    {"mixed", "shmem,shmem,hash", "attached,absent,fast,hash,refused"},
    {"hash", "hash", "attached"},
    {"default", "default", "attached"},
};
constexpr int FIRST_STOCK_VARIANT = countof(variants) - 2;

struct options {
    uint32_t seed, min_job_count, min_get_count;
    unsigned variant_indexes[countof(variants)];
    size_t variant_count;
    const struct variant *reference;
    enum profile profile;
    bool mutate, print;
};

struct totals {
    uint64_t job_count, get_count, failed_run_count, outcomes[OUTCOME_COUNT];
    struct mutation_totals mutations;
};

static void print_result(const struct run *run, const char *label, const struct record *record)
{
    const struct step *steps = run->scenario->steps;
    if (record->status != PMIX_SUCCESS) {
        printf("; %s %s", label, PMIx_Error_string(record->status));
        return;
    }
    printf("; %s (type %u) %s", label, record->type, record->text);
    for (size_t i = 0; i < record->step_index; i++)
        if (steps[i].key == record->key && run->put_digests[i] == record->digest &&
            steps[i].owner == steps[record->step_index].owner)
            printf(" from step %zu", i);
}

static void count_comparison(const struct comparison *comparison, void *context)
{
    struct totals *totals = context;
    const struct run *run = comparison->run;
    const struct record *actual = comparison->actual;
    bool is_get = run->scenario->steps[actual->step_index].action == ACTION_GET;
    totals->get_count += is_get && !actual->member_name[0];
    totals->outcomes[comparison->outcome] += is_get || comparison->violation;
    if (!comparison->violation)
        return;
    print_location(run, actual);
    printf(": %s", comparison->violation);
    print_result(run, "reference", comparison->reference);
    print_result(run, "actual", actual);
    putchar('\n');
}

static bool run_variant(const struct scenario *scenario, const struct variant *variant,
                        struct totals *totals, struct run *run)
{
    if (run_scenario(scenario, variant, run))
        return true;
    printf("seed %u, %s: the job failed\n", scenario->layout.geometry.seed, variant->name);
    totals->failed_run_count++;
    return false;
}

static void check_scenario(const struct options *options, uint32_t seed, struct totals *totals)
{
    struct scenario scenario = scenario_generate(seed, options->profile);
    struct run reference, actual;
    if (run_variant(&scenario, options->reference, totals, &reference))
        for (size_t i = 0; i < options->variant_count; i++) {
            if (run_variant(&scenario, &variants[options->variant_indexes[i]], totals, &actual)) {
                oracle_check_run(&reference, &actual, count_comparison, totals);
                if (options->mutate)
                    mutate_run(&reference, &actual, &totals->mutations);
            }
            run_destroy(&actual);
        }
    run_destroy(&reference);
    scenario_destroy(&scenario);
}

static void print_scenario(const struct options *options)
{
    struct scenario scenario = scenario_generate(options->seed, options->profile);
    for (pmix_rank_t rank = 0; rank < scenario.layout.geometry.size; rank++)
        printf("rank %u is on node %u\n", rank, scenario.layout.node_by_rank[rank]);
    for (size_t i = 0; i < scenario.step_count; i++) {
        char *text = format_step(&scenario.steps[i]);
        printf("step %zu, %s\n", i, text);
        free(text);
    }
    scenario_destroy(&scenario);
}

/* Returns whether the test passed. */
static bool print_totals(const struct options *options, const struct totals *totals)
{
    static const char *const descriptions[] = {
        [OUTCOME_SAME] = "same: equal to the reference's result",
        [OUTCOME_MODEL] = "model: different, allowed by the model, and not older",
        [OUTCOME_DERIVED] = "derived: job data that follows from the node and proc maps",
    };
    const struct mutation_totals *mutations = &totals->mutations;
    bool passed = totals->outcomes[OUTCOME_VIOLATION] == 0 && totals->failed_run_count == 0;
    for (size_t i = 0; i < countof(descriptions); i++)
        printf("%10" PRIu64 "  %s\n", totals->outcomes[i], descriptions[i]);
    for (size_t kind = 0; options->mutate && kind < MUTATION_KIND_COUNT; kind++) {
        printf("%s: %" PRIu64 " injected, %" PRIu64 " caught\n", mutation_kind_names[kind],
               mutations->injected[kind], mutations->caught[kind]);
        passed &= mutations->caught[kind] == mutations->injected[kind];
    }
    printf("%" PRIu64 " jobs, %" PRIu64 " gets compared, %" PRIu64 " violations, %" PRIu64
           " runs failed\n",
           totals->job_count, totals->get_count, totals->outcomes[OUTCOME_VIOLATION],
           totals->failed_run_count);
    return passed;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"seed", required_argument, nullptr, 's'},
        {"jobs", required_argument, nullptr, 'j'},
        {"gets", required_argument, nullptr, 'g'},
        {"variants", required_argument, nullptr, 'v'},
        {"reference", required_argument, nullptr, 'r'},
        {"profile", required_argument, nullptr, 'f'},
        {"mutate", no_argument, nullptr, 'm'},
        {"print", no_argument, nullptr, 'p'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct options options = {
        .seed = 1,
        .min_job_count = 1,
        .variant_count = FIRST_STOCK_VARIANT,
        .reference = &variants[FIRST_STOCK_VARIANT],
    };
    const char *names[countof(variants) + 1] = {};
    for (size_t i = 0; i < countof(variants); i++) {
        names[i] = variants[i].name;
        options.variant_indexes[i] = i;
    }
    for (int option; (option = getopt_long(argc, argv, "", long_options, nullptr)) != -1;) {
        // clang-format off
        switch (option) {
        case 's': options.seed = parse_number("--seed", optarg, 0, INT32_MAX); break;
        case 'j': options.min_job_count = parse_number("--jobs", optarg, 1, INT32_MAX); break;
        case 'g': options.min_get_count = parse_number("--gets", optarg, 0, UINT32_MAX); break;
        case 'v': options.variant_count = parse_names("--variants", optarg, names,
                                                      countof(variants), options.variant_indexes);
                  break;
        case 'r': options.reference = variants + FIRST_STOCK_VARIANT +
                                      parse_name("--reference", optarg, names + FIRST_STOCK_VARIANT);
                  break;
        case 'f': options.profile = parse_name("--profile", optarg, profile_names); break;
        case 'm': options.mutate = true; break;
        case 'p': options.print = true; break;
        case 'h': fputs(usage, stdout); exit(0);
        default: errx(2, "try --help");
        }
        // clang-format on
    }
    return options;
}

int main(int argc, char **argv)
{
    const struct options options = parse_options(argc, argv);
    struct totals totals = {};
    if (options.print) {
        print_scenario(&options);
        return 0;
    }
    setlinebuf(stdout);
    while (totals.job_count < options.min_job_count ||
           (totals.get_count < options.min_get_count && totals.failed_run_count == 0))
        check_scenario(&options, options.seed + totals.job_count++, &totals);
    return !print_totals(&options, &totals);
}
