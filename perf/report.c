#include "perf/report.h"

#include "tests/support/support.h"

#include <libsmartcols.h>
#include <math.h>
#include <string.h>

const char *const get_kind_names[] = {"endpoint", "jobmap", "miss", "nb", "direct", nullptr};
const char *const topology_names[] = {"none", "shared", nullptr};

static const struct {
    const char *heading, *csv_name;
    int decimals;
} columns[METRIC_COUNT] = {
    [PHASE_REGISTER] = {"REGISTER", "register_s", 3},
    [PHASE_LAUNCH] = {"LAUNCH+INIT", "launch_s", 3},
    [PHASE_COMMIT] = {"PUT+COMMIT", "commit_s", 3},
    [PHASE_FENCE] = {"FENCE", "fence_s", 3},
    [PHASE_GETS] = {"GETS", "gets_s", 3},
    [METRIC_TOTAL_TIME] = {"TOTAL", "total_s", 3},
    [METRIC_NS_PER_GET] = {"CPU NS/GET", "ns_per_get", 0},
    [METRIC_SPEEDUP] = {"SPEED-UP", "speedup", 2},
    [METRIC_PRIVATE_MEMORY] = {"PRIVATE", "private_mib", 1},
    [METRIC_PAGE_TABLES] = {"PAGE TABLES", "tables_mib", 1},
    [METRIC_SHARED_MEMORY] = {"SHARED", "shared_mib", 1},
    [METRIC_TOTAL_MEMORY] = {"TOTAL", "memory_mib", 1},
    [METRIC_MEMORY_GROWTH] = {"GROWTH", "growth_mib", 1},
    [METRIC_SOCKET_GETS] = {"SOCKET GETS", "socket_gets", 0},
    [METRIC_REFENCE_BYTES] = {"LATER FENCES' BYTES", "refence_bytes", 0},
    [METRIC_TIME_RATIO] = {"VS ONE NODE", "time_ratio", 2},
};

static struct short_string get_pmix_version(void)
{
    struct short_string version = {"unknown"};
    sscanf(PMIx_Get_version(), "%*s %31s", version.text);
    return version;
}

static double get_payload_mib(const struct workload *workload)
{
    return (double)workload_get_payload_size(workload) / (1 << 20);
}

/* Each list ends with METRIC_COUNT. */
static const unsigned pmix_time_metrics[] = {PHASE_REGISTER,    PHASE_LAUNCH,   PHASE_COMMIT,
                                             PHASE_FENCE,       PHASE_GETS,     METRIC_TOTAL_TIME,
                                             METRIC_NS_PER_GET, METRIC_SPEEDUP, METRIC_COUNT};
static const unsigned mpi_time_metrics[] = {PHASE_REGISTER,    PHASE_LAUNCH,   PHASE_GETS,
                                            METRIC_TOTAL_TIME, METRIC_SPEEDUP, METRIC_TIME_RATIO,
                                            METRIC_COUNT};
static const unsigned memory_metrics[] = {
    METRIC_PRIVATE_MEMORY, METRIC_PAGE_TABLES, METRIC_SHARED_MEMORY, METRIC_TOTAL_MEMORY,
    METRIC_MEMORY_GROWTH,  METRIC_SOCKET_GETS, METRIC_REFENCE_BYTES, METRIC_COUNT};

/* Prints the columns in `metrics` that precede `end`. */
static void print_metrics(const char *title, const struct result *results, size_t count,
                          const unsigned *metrics, enum metric end)
{
    struct libscols_table *table = scols_new_table();
    EXPECT(table, "out of memory");
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    scols_table_new_column(table, title, 0, 0);
    for (size_t i = 0; metrics[i] != end; i++)
        scols_table_new_column(table, columns[metrics[i]].heading, 0, SCOLS_FL_RIGHT);
    for (const struct result *result = results; result < results + count; result++) {
        struct libscols_line *line = scols_table_new_line(table, nullptr);
        scols_line_set_data(line, 0, backend_names[result->backend]);
        for (size_t i = 0; metrics[i] != end; i++) {
            enum metric metric = metrics[i];
            double number = result->metrics[metric];
            scols_line_refer_data(line, 1 + i,
                                  isnan(number)
                                      ? format_string("-")
                                      : format_string("%.*f", columns[metric].decimals, number));
        }
        if (result->failure)
            scols_line_set_data(line, 1, result->failure);
    }
    putchar('\n');
    scols_print_table(table);
    scols_unref_table(table);
}

void print_report(const struct options *options, const struct result *results)
{
    const struct workload *workload = &options->workload;
    printf("PMIx %s: one node of %u x %u ranks (%s), %u bytes each, %.1f MiB in all\n",
           get_pmix_version().text, workload->nodes, workload->ppn,
           distribution_names[workload->distribution], workload->bytes, get_payload_mib(workload));
    if (workload->mpi_program)
        puts("Each rank calls MPI_Init, then sends to a local rank (GETS). The other nodes are "
             "simulated.");
    else
        printf("Each rank reads %u peers (%s). The other nodes are simulated.\n",
               workload_get_peer_count(workload), get_kind_names[workload->get]);
    print_metrics("SECONDS", results, options->backend_count,
                  workload->mpi_program ? mpi_time_metrics : pmix_time_metrics, METRIC_COUNT);
    print_metrics("MiB", results, options->backend_count, memory_metrics,
                  workload->fences > 1 ? METRIC_COUNT : METRIC_REFENCE_BYTES);
}

void write_csv(FILE *file, const char *label, const struct options *options,
               const struct result *results)
{
    const struct workload *workload = &options->workload;
    if (ftell(file) <= 0) {
        fputs("label,pmix,store,status,runs,nodes,ppn,ranks,bytes,keys,peers,map,topology,fences,"
              "get,passes,threads,payload_mib",
              file);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            fprintf(file, ",%s", columns[metric].csv_name);
        fputc('\n', file);
    }
    for (const struct result *result = results; result < results + options->backend_count;
         result++) {
        fprintf(file, "%s,%s,%s,%s,%u,%u,%u,%u,%u,%u,%u,%s,%s,%u,%s,%u,%u,%.3f", label,
                get_pmix_version().text, backend_names[result->backend],
                result->failure ? result->failure : "ok", result->run_count, workload->nodes,
                workload->ppn, workload_get_geometry(workload).size, workload->bytes,
                workload->keys, workload_get_peer_count(workload),
                distribution_names[workload->distribution],
                topology_names[workload->share_topology], workload->fences,
                workload->mpi_program ? "mpi" : get_kind_names[workload->get], workload->passes,
                workload->threads, get_payload_mib(workload));
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            int decimals = columns[metric].decimals;
            fputc(',', file);
            if (!isnan(result->metrics[metric]))
                fprintf(file, "%.*f", decimals ? decimals + 2 : 0, result->metrics[metric]);
        }
        fputc('\n', file);
    }
}
