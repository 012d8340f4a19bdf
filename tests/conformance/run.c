#include "tests/conformance/run.h"

#include "tests/support/server.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether item `index` of a comma-separated list, which repeats, starts with `prefix`. */
static bool item_starts_with(const char *list, uint32_t index, const char *prefix)
{
    const char *item = list;
    for (; index > 0; index--)
        item = strchr(item, ',') ? strchr(item, ',') + 1 : list;
    return strncmp(item, prefix, strlen(prefix)) == 0;
}

static const char *get_expected_mode(const struct scenario *scenario, const struct variant *variant,
                                     pmix_rank_t rank)
{
    if (!item_starts_with(variant->stores, scenario->layout.node_by_rank[rank], "shmem"))
        return "socket";
    if (item_starts_with(variant->modes, rank, "fast"))
        return "segment,fast";
    return item_starts_with(variant->modes, rank, "attached") ||
                   item_starts_with(variant->modes, rank, "direct-off")
               ? "segment"
               : "socket";
}

static int compare_records(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    int order = compare_record_keys(a, b);
    return order ? order : (a->digest > b->digest) - (a->digest < b->digest);
}

/* Returns the step index of the rank's last record. */
static uint32_t copy_result_log(const char *directory, pmix_rank_t rank, FILE *merged_log)
{
    char *path = format_string("%s/%u", directory, rank);
    FILE *file = fopen(path, "re");
    struct record record = {};
    while (file && fread(&record, sizeof(record), 1, file) == 1)
        fwrite(&record, sizeof(record), 1, merged_log);
    if (file)
        fclose(file);
    free(path);
    return record.step_index;
}

static void report_unfinished_get(const struct scenario *scenario, pmix_rank_t rank,
                                  uint32_t last_index)
{
    const struct step *next = &scenario->steps[last_index + 1];
    if (last_index + 1 < scenario->step_count && next->action == ACTION_GET &&
        get_caller(next) == rank) {
        char *text = format_step(next);
        warnx("unfinished: step %u, %s", last_index + 1, text);
        free(text);
    }
}

static char *run_host(const struct scenario *scenario, const struct variant *variant,
                      const char *directory, bool *succeeded)
{
    struct job_geometry geometry = scenario->layout.geometry;
    setenv("RESULT_LOG_DIRECTORY", directory, 1);
    char *command = format_string(
        "pmix-host --nodes %u --ppn %u --apps %u --map %s --seed %u --host-type %s --store %s "
        "--mode %s --share-topology --timeout \"${PMIX_DIFFER_TIMEOUT:-120}\" pmix-scenario %u %s "
        "\"$RESULT_LOG_DIRECTORY\" 2>&1",
        geometry.nodes, geometry.size / geometry.nodes, geometry.apps,
        distribution_names[geometry.distribution], geometry.seed,
        host_type_names[scenario->host_type], variant->stores, variant->modes, geometry.seed,
        profile_names[scenario->profile]);
    // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): the command has no external input
    FILE *job = popen(command, "re");
    if (!job)
        err(1, "starting pmix-host");
    char *output = nullptr;
    size_t size = 0;
    if (getdelim(&output, &size, '\0', job) < 0)
        errx(1, "pmix-host printed nothing");
    *succeeded = pclose(job) == 0;
    if (!*succeeded)
        warnx("command failed: %s", command);
    free(command);
    return output;
}

bool run_scenario(const struct scenario *scenario, const struct variant *variant, struct run *run)
{
    char *directory = create_temp_directory(), *records;
    bool succeeded;
    char *output = run_host(scenario, variant, directory, &succeeded);
    size_t size;
    FILE *merged_log = open_memstream(&records, &size);
    EXPECT(merged_log, "open_memstream");
    *run = (struct run){.scenario = scenario, .variant = variant};
    for (pmix_rank_t rank = 0; rank < scenario->layout.geometry.size; rank++) {
        const char *mode = get_expected_mode(scenario, variant, rank);
        char *line = format_string("rank %u of job1: ok, mode %s\n", rank, mode);
        uint32_t last_index = copy_result_log(directory, rank, merged_log);
        if (!succeeded) {
            report_unfinished_get(scenario, rank, last_index);
        } else if (!strstr(output, line)) {
            warnx("rank %u does not have the access mode '%s'", rank, mode);
            succeeded = false;
        }
        run->attached_mask |= (uint64_t)(strcmp(mode, "socket") != 0) << rank;
        run->shmem_server_mask |= (uint64_t)item_starts_with(
                                      variant->stores, scenario->layout.node_by_rank[rank], "shmem")
                                  << rank;
        free(line);
    }
    fclose(merged_log);
    run->records = (struct record *)records;
    run->record_count = size / sizeof(*run->records);
    qsort(run->records, run->record_count, sizeof(*run->records), compare_records);
    run->put_digests = allocate_zeroed(scenario->step_count, sizeof(*run->put_digests));
    for (size_t i = 0; i < run->record_count; i++)
        if (scenario->steps[run->records[i].step_index].action != ACTION_GET)
            run->put_digests[run->records[i].step_index] = run->records[i].digest;
    if (!succeeded)
        fputs(output, stderr);
    remove_temp_directory(directory);
    free(directory);
    free(output);
    return succeeded;
}

void run_destroy(struct run *run)
{
    free(run->records);
    free(run->put_digests);
}

void print_location(const struct run *run, const struct record *record)
{
    const struct scenario *scenario = run->scenario;
    const struct step *step = &scenario->steps[record->step_index];
    pmix_rank_t caller = get_caller(step);
    char *text = format_step(step);
    printf("seed %u (%s), %s (%s), step %u, %s", scenario->layout.geometry.seed,
           host_type_names[scenario->host_type], run->variant->name,
           has_rank(run->attached_mask, caller) ? "segment" : "socket", record->step_index, text);
    if (step->rank == step->owner || step->key == KEY_UNIQUE)
        printf(" (%s)", caller == step->owner                         ? "itself"
                        : is_same_node(scenario, caller, step->owner) ? "same node"
                                                                      : "other node");
    if (record->member_name[0])
        printf(", %s", record->member_name);
    free(text);
}
