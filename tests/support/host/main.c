/* pmix-host: runs a program as the ranks of a job, on several real PMIx servers. */
#include "tests/support/host/cluster.h"
#include "tests/support/support.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: pmix-host [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM as the ranks of the job 'job1', on one PMIx server for each simulated node\n"
    "(node0, node1...). Then prints each server's counters: 'NODE: JOB: COUNTERS'.\n"
    "Exits with 1 if a rank or a server fails. $PMIX_SHM_LIBDIR is the product's directory.\n"
    "\n"
    "  --nodes N           simulated nodes (2)\n"
    "  --ppn N             ranks per node; the average, if the map is irregular (2)\n"
    "  --apps N            applications in the job (1)\n"
    "  --map NAME          block, cyclic or irregular (block)\n"
    "  --seed N            seed of an irregular map (1)\n"
    "  --host-type NAME    register the job as slurm or prrte does, with maps only, or sparse:\n"
    "                      no application key but PMIX_APPNUM, and a wrong node count (slurm)\n"
    "  --store LIST        shmem, hash, default or either ('shmem,hash', as the launcher and the\n"
    "                      plugin select it), repeated over the nodes (shmem)\n"
    "  --mode LIST         repeated over the ranks: attached, fast (with the fast-get library),\n"
    "                      direct-off (with gds_shmem_direct_get=off),\n"
    "                      refused (its attach fails), absent (it lacks the component) or hash\n"
    "                      (it sets PMIX_MCA_gds=hash) (attached)\n"
    "  --hostnames LIST    the servers' host names, in node order (node0,node1...)\n"
    "  --map-domain NAME   qualify the names in PMIX_NODE_MAP with this domain\n"
    "  --share-topology    the host shares its hwloc topology\n"
    "  --tools             the servers accept tools\n"
    "  --jobs N            run the job N times on the same servers (1)\n"
    "  --usage             print each server's descriptors, mappings and heap after each job\n"
    "  --keep-going        do not kill the other ranks when one fails\n"
    "  --timeout SECONDS   kill all servers and ranks after SECONDS (120)\n"
    "  --malformed-jobs    also register malformed jobs, and print the status of each\n"
    "  --corrupt-fence N   corrupt the blob of the Nth fence\n"
    "  --corruption NAME   truncate it, or overwrite all-bytes or its payload (truncate)\n"
    "  --save-fences DIR   write each node's contribution to fence N to DIR/NODE.N\n";

static const struct option long_options[] = {
    {"nodes", required_argument, nullptr, 'N'},
    {"ppn", required_argument, nullptr, 'p'},
    {"apps", required_argument, nullptr, 'a'},
    {"map", required_argument, nullptr, 'm'},
    {"seed", required_argument, nullptr, 'e'},
    {"host-type", required_argument, nullptr, 'y'},
    {"store", required_argument, nullptr, 's'},
    {"mode", required_argument, nullptr, 'o'},
    {"hostnames", required_argument, nullptr, 'H'},
    {"map-domain", required_argument, nullptr, 'D'},
    {"share-topology", no_argument, nullptr, 'T'},
    {"tools", no_argument, nullptr, 'l'},
    {"jobs", required_argument, nullptr, 'j'},
    {"usage", no_argument, nullptr, 'u'},
    {"keep-going", no_argument, nullptr, 'k'},
    {"timeout", required_argument, nullptr, 't'},
    {"malformed-jobs", no_argument, nullptr, 'b'},
    {"corrupt-fence", required_argument, nullptr, 'F'},
    {"corruption", required_argument, nullptr, 'd'},
    {"save-fences", required_argument, nullptr, 'S'},
    {"help", no_argument, nullptr, 'h'},
    {},
};

static void parse_hostnames(char *list, const char *hostnames[static MAX_NODES])
{
    for (int node = 0; list; node++) {
        EXPECT(node < MAX_NODES, "--hostnames has more than %d names", MAX_NODES);
        hostnames[node] = strsep(&list, ",");
    }
}

static void apply_option(struct options *options, int option, uint32_t *ppn)
{
    static const char *const store_names[] = {"shmem", "hash", "default", "either", nullptr};
    static const char *const corruption_names[] = {"truncate", "all-bytes", "payload", nullptr};
    struct job_geometry *geometry = &options->geometry;
    // clang-format off
    switch (option) {
    case 'N': geometry->nodes = parse_number("--nodes", optarg, 1, MAX_NODES); break;
    case 'p': *ppn = parse_number("--ppn", optarg, 1, 1024); break;
    case 'a': geometry->apps = parse_number("--apps", optarg, 1, 1024); break;
    case 'm': geometry->distribution = parse_name("--map", optarg, distribution_names); break;
    case 'e': geometry->seed = parse_number("--seed", optarg, 0, UINT32_MAX); break;
    case 'y': options->host_type = parse_name("--host-type", optarg, host_type_names); break;
    case 's': options->store_count = parse_names("--store", optarg, store_names, MAX_NODES,
                                                 options->stores); break;
    case 'o': options->mode_count = parse_names("--mode", optarg, mode_names, MAX_MODES,
                                                options->modes); break;
    case 'H': parse_hostnames(optarg, options->server_hostnames); break;
    case 'D': options->map_domain = optarg; break;
    case 'T': options->share_topology = true; break;
    case 'l': options->accept_tools = true; break;
    case 'j': options->jobs = parse_number("--jobs", optarg, 1, UINT32_MAX); break;
    case 'u': options->usage = true; break;
    case 'k': options->keep_going = true; break;
    case 't': options->timeout = parse_number("--timeout", optarg, 1, UINT32_MAX); break;
    case 'b': options->malformed_jobs = true; break;
    case 'F': options->corrupt_fence = parse_number("--corrupt-fence", optarg, 1,
                                                    UINT32_MAX); break;
    case 'd': options->corruption = parse_name("--corruption", optarg, corruption_names); break;
    case 'S': options->fence_directory = optarg; break;
    case 'h': fputs(usage, stdout); exit(0);
    default: errx(2, "try --help");
    }
    // clang-format on
}

int main(int argc, char **argv)
{
    struct options options = {
        .geometry = {.nodes = 2, .apps = 1, .seed = 1},
        .store_count = 1,
        .mode_count = 1,
        .jobs = 1,
        .timeout = 120,
    };
    uint32_t ppn = 2;
    for (int option; (option = getopt_long(argc, argv, "+", long_options, nullptr)) != -1;)
        apply_option(&options, option, &ppn);
    if (optind == argc)
        errx(2, "PROGRAM is missing; try --help");
    options.geometry.size = options.geometry.nodes * ppn;
    options.argv = argv + optind;

    /* Each line is one write, so that the lines of different processes do not interleave. */
    setlinebuf(stdout);
    setlinebuf(stderr);
    char *temp_directory = create_temp_directory();
    options.temp_directory = temp_directory;
    int status = coordinator_run(&options);
    remove_temp_directory(temp_directory);
    free(temp_directory);
    return status;
}
