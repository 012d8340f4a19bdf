/* pmix-bench: runs one node of a large job on each backend, and compares the results. */
#include "perf/report.h"
#include "tests/support/support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "Usage: perf/bench [OPTION]...\n"
    "Runs one node of a large job, with a real PMIx server and real ranks. Each rank puts its\n"
    "endpoint and a short string, fences, and reads its peers. Prints the time of each phase and\n"
    "the memory of the whole node. Exits with 1 if a run fails, except on default or hash.\n"
    "\n"
    "  --nodes N          nodes in the job (144)\n"
    "  --ppn N            ranks per node (128)\n"
    "  --bytes N          endpoint bytes per rank (512)\n"
    "  --keys N           keys over which those bytes are split (1)\n"
    "  --peers N|all      peers that each rank reads, spread evenly over the job (26)\n"
    "  --map NAME         block, cyclic or irregular (block)\n"
    "  --topology NAME    the host's hwloc topology: shared, or none as under Slurm (shared)\n"
    "  --fences N         fences; those after the first change nothing (1)\n"
    "  --get NAME         endpoint, jobmap, miss, nb (PMIx_Get_nb) or direct (direct modex)\n"
    "  --passes N         times that each peer is read (1)\n"
    "  --threads N        threads in each rank, which all read every peer (1)\n"
    "  --mpi PROGRAM      run PROGRAM, built from perf/mpi_rank.c, as each rank: MPI_Init and one\n"
    "                     message between local ranks. --bytes and --keys then apply to the other\n"
    "                     nodes only. perf/bench-mpi builds PROGRAM\n"
    "  --stores LIST      backends (default,hash,shmem,fast):\n"
    "                       default     libpmix's default gds\n"
    "                       hash        libpmix's hash\n"
    "                       shmem       pmix-shm with default settings\n"
    "                       direct-off  shmem with gds_shmem_direct_get=off\n"
    "                       fast        shmem with the fast-get library\n"
    "                       fallback    shmem when no rank can connect to the attach socket\n"
    "                       absent      shmem when no rank finds pmix-shm's files\n"
    "                       floor       the null backend, which stores nothing\n"
    "  --repeats N        runs per backend, for medians; one if it takes over 20 s (1)\n"
    "  --timeout SECONDS  timeout of each run (600)\n"
    "  --no-growth        skip the one-node job that growth is measured against\n"
    "  --csv FILE         also append the results to FILE\n"
    "  --label LABEL      value of the CSV's label column (bench)\n";

static const struct option long_options[] = {
    {"nodes", required_argument, nullptr, 'N'},    {"ppn", required_argument, nullptr, 'p'},
    {"bytes", required_argument, nullptr, 'b'},    {"keys", required_argument, nullptr, 'k'},
    {"peers", required_argument, nullptr, 'P'},    {"map", required_argument, nullptr, 'm'},
    {"topology", required_argument, nullptr, 'T'}, {"fences", required_argument, nullptr, 'f'},
    {"get", required_argument, nullptr, 'g'},      {"passes", required_argument, nullptr, 'a'},
    {"threads", required_argument, nullptr, 'H'},  {"mpi", required_argument, nullptr, 'M'},
    {"stores", required_argument, nullptr, 's'},   {"repeats", required_argument, nullptr, 'r'},
    {"timeout", required_argument, nullptr, 't'},  {"no-growth", no_argument, nullptr, 'G'},
    {"csv", required_argument, nullptr, 'c'},      {"label", required_argument, nullptr, 'l'},
    {"help", no_argument, nullptr, 'h'},           {},
};

constexpr int MAX_RANKS = 1 << 20;
constexpr int MIN_VALUE_SIZE = 8;

static const char *csv_path, *label = "bench";
/* The last option given that only pmix-bench-rank implements, or NULL. */
static const char *pmix_rank_option;

static void apply_option(struct options *options, int option_code)
{
    struct workload *workload = &options->workload;
    // clang-format off
    switch (option_code) {
    case 'N': workload->nodes = parse_number("--nodes", optarg, 1, MAX_RANKS); break;
    case 'p': workload->ppn = parse_number("--ppn", optarg, 1, 1024); break;
    case 'b': workload->bytes = parse_number("--bytes", optarg, MIN_VALUE_SIZE, 1 << 28); break;
    case 'k': workload->keys = parse_number("--keys", optarg, 1, 1 << 20); break;
    case 'P': workload->peers = strcasecmp(optarg, "all") == 0
                          ? UINT32_MAX : parse_number("--peers", optarg, 0, UINT32_MAX); break;
    case 'm': workload->distribution = parse_name("--map", optarg, distribution_names); break;
    case 'T': workload->share_topology = parse_name("--topology", optarg, topology_names); break;
    case 'f': workload->fences = parse_number("--fences", optarg, 1, INT32_MAX); break;
    case 'g': workload->get = parse_name("--get", optarg, get_kind_names); break;
    case 'a': workload->passes = parse_number("--passes", optarg, 1, INT32_MAX); break;
    case 'H': workload->threads = parse_number("--threads", optarg, 1, 1024); break;
    case 'M': workload->mpi_program = optarg; break;
    case 's': options->backend_count = parse_names("--stores", optarg, backend_names,
                                                   BACKEND_COUNT, options->backends); break;
    case 'r': options->repeats = parse_number("--repeats", optarg, 1, MAX_REPEATS); break;
    case 't': options->timeout = parse_number("--timeout", optarg, 1, INT32_MAX); break;
    case 'G': options->skip_growth = true; break;
    case 'c': csv_path = optarg; break;
    case 'l': label = optarg; break;
    case 'h': fputs(usage, stdout); exit(0);
    default: errx(2, "try --help");
    }
    // clang-format on
}

static void check_mpi_options(const struct options *options)
{
    if (pmix_rank_option)
        errx(2, "--%s cannot be combined with --mpi", pmix_rank_option);
    if (options->workload.distribution != DISTRIBUTION_BLOCK)
        errx(2, "--mpi requires --map block");
    for (size_t i = 0; i < options->backend_count; i++)
        if (options->backends[i] == BACKEND_NULL)
            errx(2, "--stores floor cannot be combined with --mpi");
}

static void check_options(const struct workload *workload)
{
    if ((uint64_t)workload->nodes * workload->ppn > MAX_RANKS * 3 / 2)
        errx(2, "--nodes %u x --ppn %u exceeds the maximum of %u ranks", workload->nodes,
             workload->ppn, MAX_RANKS * 3 / 2);
    if (workload_get_value_size(workload) < MIN_VALUE_SIZE)
        errx(2, "--bytes %u / --keys %u is below the minimum of %u bytes per key", workload->bytes,
             workload->keys, MIN_VALUE_SIZE);
    if (strpbrk(label, ",\"\r\n"))
        errx(2, "--label '%s' contains a comma, quote or newline", label);
}

int main(int argc, char **argv)
{
    struct options options = {
        .workload = {.nodes = 144,
                     .ppn = 128,
                     .bytes = 512,
                     .keys = 1,
                     .peers = 26,
                     .fences = 1,
                     .passes = 1,
                     .threads = 1,
                     .share_topology = true},
        .backends = {BACKEND_DEFAULT, BACKEND_HASH, BACKEND_SHMEM, BACKEND_FAST},
        .backend_count = 4,
        .repeats = 1,
        .timeout = 600,
    };
    for (int option, index = 0;
         (option = getopt_long(argc, argv, "", long_options, &index)) != -1;) {
        apply_option(&options, option);
        if (strchr("PfgaH", option))
            pmix_rank_option = long_options[index].name;
    }
    if (optind < argc)
        errx(2, "'%s' is not an option; try --help", argv[optind]);
    check_options(&options.workload);
    if (options.workload.mpi_program) {
        check_mpi_options(&options);
        options.workload.peers = 1;
    }
    FILE *csv = csv_path ? fopen(csv_path, "ae") : nullptr;
    if (csv_path && !csv)
        err(1, "opening %s", csv_path);

    struct result results[BACKEND_COUNT];
    run_benchmark(&options, results);
    print_report(&options, results);
    if (csv) {
        write_csv(csv, label, &options, results);
        if (fclose(csv) != 0)
            err(1, "writing %s", csv_path);
    }
    for (size_t i = 0; i < options.backend_count; i++)
        if (results[i].failure && results[i].backend > BACKEND_HASH)
            return 1;
    return 0;
}
