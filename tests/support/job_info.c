#include "tests/support/job_info.h"

#include "tests/support/support.h"

#include <pmix_server.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const host_type_names[] = {"slurm", "prrte", "maps", "sparse", nullptr};

constexpr int MAX_JOB_KEYS = 40;

/* The ranks of nodes [first, end): commas between ranks, semicolons between nodes. */
static char *format_rank_list(const struct layout *layout, uint32_t first, uint32_t end)
{
    size_t rank_count = layout->node_start[end] - layout->node_start[first];
    char *text = allocate_zeroed(rank_count + 1, sizeof("4294967295")), *cursor = text;
    for (uint32_t node = first; node < end; node++)
        for (uint32_t i = 0; i < layout_get_local_size(layout, node); i++) {
            if (cursor != text)
                *cursor++ = i == 0 ? ';' : ',';
            cursor += sprintf(cursor, "%u", layout_get_local_ranks(layout, node)[i]);
        }
    return text;
}

static char *format_node_list(uint32_t nodes, const char *domain)
{
    char *text =
        allocate_zeroed(nodes, sizeof(struct hostname) + (domain ? strlen(domain) + 1 : 0));
    char *cursor = text;
    for (uint32_t node = 0; node < nodes; node++) {
        cursor += sprintf(cursor, node ? ",%s" : "%s", get_hostname(node).text);
        if (domain)
            cursor += sprintf(cursor, ".%s", domain);
    }
    return text;
}

/* Frees `list`. An encoded map may contain NUL bytes, so libpmix has to compute its size. */
static void add_encoded_map(struct infos *infos, const char *key, char *list,
                            pmix_status_t (*encode)(const char *, char **))
{
    char *encoded;
    pmix_value_t map;
    MUST(encode(list, &encoded));
    PMIX_VALUE_LOAD(&map, encoded, PMIX_REGEX);
    pmix_byte_object_t copy = {
        obstack_copy0(infos->arena, map.data.bo.bytes, (int)map.data.bo.size), map.data.bo.size};
    infos_add(infos, key, VALUE(PMIX_REGEX, bo, copy));
    PMIX_VALUE_DESTRUCT(&map);
    free(encoded);
    free(list);
}

static void add_size_and_maps(struct infos *infos, const struct layout *layout)
{
    infos_add_u32(infos, PMIX_JOB_SIZE, layout->geometry.size);
    infos_add_u32(infos, KEY_JOB_TEST_VALUE, TEST_VALUE_BASE);
    add_encoded_map(infos, PMIX_NODE_MAP,
                    format_node_list(layout->geometry.nodes, layout->map_domain),
                    PMIx_generate_regex);
    add_encoded_map(infos, PMIX_PROC_MAP, format_rank_list(layout, 0, layout->geometry.nodes),
                    PMIx_generate_ppn);
}

static void add_local_ranks(struct infos *infos, const struct layout *layout, pmix_rank_t rank)
{
    infos_add(infos, PMIX_LOCAL_RANK, VALUE(PMIX_UINT16, uint16, layout->local_rank[rank]));
    infos_add(infos, PMIX_NODE_RANK, VALUE(PMIX_UINT16, uint16, layout->local_rank[rank]));
}

static void add_local_peers(struct infos *infos, const struct layout *layout, uint32_t node)
{
    infos_add_u32(infos, PMIX_LOCAL_SIZE, layout_get_local_size(layout, node));
    infos_add_u32(infos, PMIX_NODE_SIZE, layout_get_local_size(layout, node));
    infos_add_and_free_string(infos, PMIX_LOCAL_PEERS, format_rank_list(layout, node, node + 1));
}

static void add_slurm_rank(struct infos *infos, const struct layout *layout, uint32_t node,
                           pmix_rank_t rank)
{
    bool local = layout->node_by_rank[rank] == node;
    struct infos proc = infos_create_nested(infos, local ? 9 : 7);
    infos_add(&proc, PMIX_RANK, VALUE(PMIX_PROC_RANK, rank, rank));
    infos_add(&proc, PMIX_APPNUM, VALUE(PMIX_INT, integer, 0));
    infos_add(&proc, PMIX_APPLDR, VALUE(PMIX_INT, integer, 0));
    infos_add_u32(&proc, PMIX_GLOBAL_RANK, rank);
    infos_add_u32(&proc, PMIX_APP_RANK, rank);
    if (local)
        add_local_ranks(&proc, layout, rank);
    infos_add_string(&proc, PMIX_HOSTNAME, get_hostname(layout->node_by_rank[rank]).text);
    infos_add_u32(&proc, PMIX_NODEID, node);
    infos_add_array(infos, PMIX_PROC_DATA, &proc);
}

static void add_slurm_job_info(struct infos *infos, const struct job *job, uint32_t node,
                               const char *tmpdir)
{
    const struct layout *layout = &job->layout;
    infos_add(infos, PMIX_SPAWNED, VALUE(PMIX_BOOL, flag, false));
    infos_add_string(infos, PMIX_TMPDIR, tmpdir);
    infos_add_string(infos, PMIX_NSDIR, tmpdir);
    infos_add(infos, PMIX_TDIR_RMCLEAN, VALUE(PMIX_BOOL, flag, true));
    infos_add_string(infos, PMIX_JOBID, job->nspace);
    infos_add_u32(infos, PMIX_NODEID, node);
    for (pmix_rank_t rank = 0; rank < layout->geometry.size; rank++)
        add_slurm_rank(infos, layout, node, rank);
    infos_add_u32(infos, PMIX_UNIV_SIZE, layout->geometry.size);
    infos_add_u32(infos, PMIX_MAX_PROCS, layout->geometry.size);
    infos_add_u32(infos, PMIX_USERID, getuid());
    add_size_and_maps(infos, layout);
    if (layout_get_local_size(layout, node) > 0) {
        add_local_peers(infos, layout, node);
        infos_add_u32(infos, PMIX_LOCALLDR, layout_get_local_ranks(layout, node)[0]);
    }
}

static void add_node_array(struct infos *infos, const struct layout *layout, uint32_t node)
{
    struct infos array = infos_create_nested(infos, 7);
    infos_add_string(&array, PMIX_HOSTNAME, get_hostname(node).text);
    infos_add_u32(&array, PMIX_NODEID, node);
    add_local_peers(&array, layout, node);
    infos_add(&array, PMIX_LOCALLDR,
              VALUE(PMIX_PROC_RANK, rank, layout_get_local_ranks(layout, node)[0]));
    infos_add_u32(&array, KEY_NODE_TEST_VALUE, TEST_VALUE_BASE + node);
    infos_add_array(infos, PMIX_NODE_INFO_ARRAY, &array);
}

static void add_app_array(struct infos *infos, const struct layout *layout, uint32_t app)
{
    pmix_rank_t leader = layout_get_app_leader(layout, app);
    struct infos array = infos_create_nested(infos, 6);
    infos_add_u32(&array, PMIX_APPNUM, app);
    infos_add_u32(&array, PMIX_APP_SIZE, layout_get_app_leader(layout, app + 1) - leader);
    infos_add(&array, PMIX_APPLDR, VALUE(PMIX_PROC_RANK, rank, leader));
    infos_add_string(&array, PMIX_WDIR, "/");
    infos_add_and_free_string(&array, PMIX_APP_ARGV, format_string("app%u --flag", app));
    infos_add_u32(&array, KEY_APP_TEST_VALUE, TEST_VALUE_BASE + app);
    infos_add_array(infos, PMIX_APP_INFO_ARRAY, &array);
}

static void add_prrte_rank(struct infos *infos, const struct job *job, pmix_rank_t rank)
{
    const struct layout *layout = &job->layout;
    uint32_t app = layout_get_app(layout, rank);
    struct infos proc = infos_create_nested(infos, 11);
    infos_add(&proc, PMIX_RANK, VALUE(PMIX_PROC_RANK, rank, rank));
    infos_add(&proc, PMIX_GLOBAL_RANK, VALUE(PMIX_PROC_RANK, rank, rank));
    infos_add_u32(&proc, PMIX_APPNUM, app);
    infos_add(&proc, PMIX_APP_RANK,
              VALUE(PMIX_PROC_RANK, rank, rank - layout_get_app_leader(layout, app)));
    add_local_ranks(&proc, layout, rank);
    infos_add_u32(&proc, PMIX_NODEID, layout->node_by_rank[rank]);
    infos_add_u32(&proc, PMIX_REINCARNATION, 0);
    infos_add_string(&proc, PMIX_HOSTNAME, get_hostname(layout->node_by_rank[rank]).text);
    infos_add_u32(&proc, KEY_RANK_TEST_VALUE, TEST_VALUE_BASE + rank);
    if (job->parent.nspace[0]) {
        pmix_proc_t *parent = obstack_copy(infos->arena, &job->parent, sizeof(*parent));
        infos_add(&proc, PMIX_PARENT_ID, VALUE(PMIX_PROC, proc, parent));
    }
    infos_add_array(infos, PMIX_PROC_DATA, &proc);
}

static void add_prrte_job_info(struct infos *infos, const struct job *job, const char *tmpdir)
{
    const struct layout *layout = &job->layout;
    struct infos session = infos_create_nested(infos, 3);
    infos_add_u32(&session, PMIX_SESSION_ID, JOB_SESSION_ID);
    infos_add_u32(&session, PMIX_UNIV_SIZE, layout->geometry.size);
    infos_add_u32(&session, KEY_SESSION_TEST_VALUE, TEST_VALUE_BASE);
    infos_add_array(infos, PMIX_SESSION_INFO_ARRAY, &session);

    struct infos job_array = infos_create_nested(infos, 4);
    infos_add_string(&job_array, PMIX_JOBID, job->nspace);
    infos_add_u32(&job_array, PMIX_JOB_NUM_APPS, layout->geometry.apps);
    infos_add_u32(&job_array, PMIX_MAX_PROCS, layout->geometry.size);
    infos_add(&job_array, PMIX_NPROC_OFFSET, VALUE(PMIX_PROC_RANK, rank, 0));
    infos_add_array(infos, PMIX_JOB_INFO_ARRAY, &job_array);

    infos_add_string(infos, PMIX_TMPDIR, tmpdir);
    infos_add_string(infos, PMIX_NSDIR, tmpdir);
    for (uint32_t node = 0; node < layout->geometry.nodes; node++)
        add_node_array(infos, layout, node);
    add_size_and_maps(infos, layout);
    for (uint32_t app = 0; app < layout->geometry.apps; app++)
        add_app_array(infos, layout, app);
    for (pmix_rank_t rank = 0; rank < layout->geometry.size; rank++)
        add_prrte_rank(infos, job, rank);
}

static void add_sparse_job_info(struct infos *infos, const struct job *job)
{
    add_size_and_maps(infos, &job->layout);
    infos_add_u32(infos, PMIX_NUM_NODES, 2 * job->layout.geometry.nodes);
    for (pmix_rank_t rank = 0; rank < job->layout.geometry.size; rank++) {
        struct infos proc = infos_create_nested(infos, 2);
        infos_add(&proc, PMIX_RANK, VALUE(PMIX_PROC_RANK, rank, rank));
        infos_add_u32(&proc, PMIX_APPNUM, layout_get_app(&job->layout, rank));
        infos_add_array(infos, PMIX_PROC_DATA, &proc);
    }
}

struct infos job_create_info(const struct job *job, uint32_t node, const char *tmpdir)
{
    struct job_geometry geometry = job->layout.geometry;
    struct infos infos =
        infos_create(MAX_JOB_KEYS + geometry.size + geometry.nodes + geometry.apps);
    if (job->host_type == HOST_TYPE_SLURM)
        add_slurm_job_info(&infos, job, node, tmpdir);
    else if (job->host_type == HOST_TYPE_PRRTE)
        add_prrte_job_info(&infos, job, tmpdir);
    else if (job->host_type == HOST_TYPE_SPARSE)
        add_sparse_job_info(&infos, job);
    else
        add_size_and_maps(&infos, &job->layout);
    return infos;
}
