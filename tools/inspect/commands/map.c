/* `map`. Consecutive nodes share a row if each node's ranks are the previous node's plus one
 * constant, which covers block, cyclic and plane distributions. */
#include "tools/inspect/commands.h"
#include "tools/inspect/fold.h"
#include "tools/inspect/job_search.h"
#include "tools/inspect/report.h"

#include <inttypes.h>

/* Node N has ranks[starts[N]] up to ranks[starts[N + 1]]. Index node_count has the ranks that are
 * on no node. */
struct rank_index {
    uint32_t *starts;
    uint32_t *ranks;
};

static struct rank_index sort_by_node(const struct pshm_mapping *mapping)
{
    uint32_t unassigned_node = mapping->node_count;
    /* Read once, in case the segment changes between the passes. */
    PSHM_AUTO_FREE uint32_t *nodes =
        pshm_check_allocation(calloc(mapping->rank_count + 1, sizeof *nodes));
    uint32_t *starts = pshm_check_allocation(calloc(unassigned_node + 3, sizeof *starts));
    uint32_t *ranks = pshm_check_allocation(calloc(mapping->rank_count + 1, sizeof *ranks));

    for (uint32_t rank = 0; rank < mapping->rank_count; rank++) {
        nodes[rank] = mapping->slots[rank].node;
        if (nodes[rank] > unassigned_node)
            nodes[rank] = unassigned_node;
        starts[nodes[rank] + 2]++;
    }
    for (uint32_t node = 0; node <= unassigned_node; node++)
        starts[node + 2] += starts[node + 1];
    for (uint32_t rank = 0; rank < mapping->rank_count; rank++)
        ranks[starts[nodes[rank] + 1]++] = rank;
    return (struct rank_index){starts, ranks};
}

static uint32_t get_rank_count(const struct rank_index *rank_index, uint32_t node)
{
    return rank_index->starts[node + 1] - rank_index->starts[node];
}

/* The constant difference between the ranks of `node` and of `node` - 1, or 0 if there is none. */
static int64_t get_rank_shift(const struct rank_index *rank_index, uint32_t node)
{
    const uint32_t *previous_ranks = &rank_index->ranks[rank_index->starts[node - 1]];
    const uint32_t *ranks = &rank_index->ranks[rank_index->starts[node]];
    uint32_t count = get_rank_count(rank_index, node);

    if (count == 0 || count != get_rank_count(rank_index, node - 1))
        return 0;
    for (uint32_t i = 1; i < count; i++)
        if (ranks[i] - previous_ranks[i] != ranks[0] - previous_ranks[0])
            return 0;
    return (int64_t)ranks[0] - previous_ranks[0];
}

static char *fold_nodes(struct pshm_inspected_job *job, uint32_t first, uint32_t count)
{
    PSHM_AUTO_FREE char **hostnames = pshm_check_allocation(calloc(count, sizeof *hostnames));
    char *folded;

    for (uint32_t i = 0; i < count; i++)
        hostnames[i] = pshm_get_node_name(job, first + i) ?: pshm_format("#%" PRIu32, first + i);
    folded = pshm_fold_hostnames(hostnames, count);
    for (uint32_t i = 0; i < count; i++)
        free(hostnames[i]);
    return folded;
}

static void report_nodes(struct pshm_inspected_job *job, const struct rank_index *rank_index,
                         uint32_t first, uint32_t count)
{
    uint32_t ranks_per_node = get_rank_count(rank_index, first);
    PSHM_AUTO_FREE char *hostnames = count ? fold_nodes(job, first, count) : nullptr;
    PSHM_AUTO_FREE char *ranks =
        pshm_fold_numbers(&rank_index->ranks[rank_index->starts[first]], ranks_per_node);
    json_object *row = pshm_row_create();

    pshm_row_add_text(row, "hosts", hostnames);
    pshm_row_add_number(row, "nodes", count);
    pshm_row_add_number(row, "per_node", ranks_per_node);
    pshm_row_add(row, "shift",
                 pshm_check_allocation(
                     json_object_new_int64(count > 1 ? get_rank_shift(rank_index, first + 1) : 0)));
    pshm_row_add_text(row, "ranks", ranks);
    pshm_report_row(row);
}

enum pshm_exit_status pshm_command_map(const struct pshm_inspect_options *options)
{
    PSHM_AUTO_JOB struct pshm_inspected_job job;
    pshm_open_job(&job, options);

    uint32_t nodes = job.mapping.node_count;
    struct rank_index rank_index = sort_by_node(&job.mapping);

    pshm_report_table("map");
    for (uint32_t first = 0, end; first < nodes; first = end) {
        int64_t shift = first + 1 < nodes && !options->row_per_node
                            ? get_rank_shift(&rank_index, first + 1)
                            : 0;

        end = first + 1;
        while (shift != 0 && end < nodes && get_rank_shift(&rank_index, end) == shift)
            end++;
        report_nodes(&job, &rank_index, first, end - first);
    }
    if (get_rank_count(&rank_index, nodes) > 0)
        report_nodes(&job, &rank_index, nodes, 0);
    free(rank_index.starts);
    free(rank_index.ranks);
    return PSHM_EXIT_OK;
}
