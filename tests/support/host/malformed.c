/* Input that a faulty host might pass to its server. */
#include "tests/support/host/node.h"
#include "tests/support/support.h"

#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

static void add_maps(struct infos *infos, const char *nodes, const char *procs)
{
    infos_add_and_free_string(infos, PMIX_NODE_MAP, format_string("raw:%s", nodes));
    infos_add_and_free_string(infos, PMIX_PROC_MAP, format_string("raw:%s", procs));
}

static void add_non_string_node_map(struct infos *infos)
{
    infos_add_u32(infos, PMIX_NODE_MAP, 7);
}

static void add_two_node_maps(struct infos *infos)
{
    add_maps(infos, "a,b", "0,1;2,3");
    infos_add_string(infos, PMIX_NODE_MAP, "raw:c,d");
}

static void add_maps_of_unequal_length(struct infos *infos)
{
    add_maps(infos, "a,b,c", "0,1;2,3");
}

static void add_non_array_proc_data(struct infos *infos)
{
    infos_add_u32(infos, PMIX_PROC_DATA, 7);
}

static void add_null_proc_data(struct infos *infos)
{
    infos_add(infos, PMIX_PROC_DATA, VALUE(PMIX_DATA_ARRAY, darray, nullptr));
}

static void add_empty_proc_data(struct infos *infos)
{
    infos_add_array(infos, PMIX_PROC_DATA, &(struct infos){});
}

static void add_proc_data_without_rank(struct infos *infos)
{
    struct infos proc = infos_create_nested(infos, 1);
    infos_add_u32(&proc, PMIX_NODEID, 0);
    infos_add_array(infos, PMIX_PROC_DATA, &proc);
}

static void add_non_array_node_info(struct infos *infos)
{
    infos_add_string(infos, PMIX_NODE_INFO_ARRAY, "a");
}

static void add_non_array_job_info(struct infos *infos)
{
    infos_add_u32(infos, PMIX_JOB_INFO_ARRAY, 7);
}

static const struct {
    const char *name;
    void (*add_malformed_info)(struct infos *infos);
} malformed_jobs[] = {
    {"node-map-not-string", add_non_string_node_map},
    {"two-node-maps", add_two_node_maps},
    {"maps-of-unequal-length", add_maps_of_unequal_length},
    {"proc-data-not-array", add_non_array_proc_data},
    {"proc-data-without-rank", add_proc_data_without_rank},
    {"node-array-not-array", add_non_array_node_info},
    {"job-array-not-array", add_non_array_job_info},
    {"proc-data-null", add_null_proc_data},
    {"proc-data-empty", add_empty_proc_data},
};

void register_malformed_jobs(void)
{
    for (size_t i = 0; i < countof(malformed_jobs); i++) {
        /* Its layout is empty, so it has no local ranks. */
        struct job job = {};
        snprintf(job.nspace, sizeof(job.nspace), "%s", malformed_jobs[i].name);
        struct infos infos = infos_create(8);
        infos_add_u32(&infos, PMIX_JOB_SIZE, 4);
        malformed_jobs[i].add_malformed_info(&infos);
        pmix_status_t status = server_register(&job, node_index, &infos);
        printf("%s: malformed job %s: %s (%s)\n", get_hostname(node_index).text, job.nspace,
               status == PMIX_SUCCESS ? "accepted" : "rejected", PMIx_Error_string(status));
        server_deregister(&job);
        infos_destroy(&infos);
    }
}

size_t corrupt_blob(enum corruption corruption, char *bytes, size_t size)
{
    constexpr int HEADER_SIZE = 12;
    constexpr int TRUNCATED_SIZE = 5;
    EXPECT(size > HEADER_SIZE + TRUNCATED_SIZE, "the fence blob has %zu bytes, too few to corrupt",
           size);
    if (corruption == CORRUPTION_TRUNCATE)
        return size - TRUNCATED_SIZE;
    size_t offset = corruption == CORRUPTION_PAYLOAD ? HEADER_SIZE : 0;
    memset(bytes + offset, 0xff, size - offset);
    return size;
}
