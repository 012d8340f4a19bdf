/* The host's job info, validated and split between the segment and hash. */
#pragma once

#include "gds/abi/types.h"
#include "shmem/util/error.h"

constexpr uint32_t PSHM_NO_APP = UINT32_MAX;

/* Shallow copies: their values still belong to the host. */
struct pshm_infos {
    pmix_info_t *infos;
    size_t count;
    size_t capacity;
};

/* One PMIX_PROC_DATA array. */
struct pshm_proc_data {
    const pmix_value_t *value; /* NULL once it has been written to the job map */
    const pmix_info_t *infos;
    size_t count;
    pmix_rank_t rank;
    uint32_t rank_index; /* of the element that gives the rank */
};

/* Borrows from the host's info. */
struct pshm_job_info {
    struct pshm_infos remainder; /* all but the maps and the proc data */
    struct pshm_proc_data *procs;
    size_t proc_count;
    size_t proc_capacity;
    /* Both NULL unless the host gave both maps. */
    char **hostnames;
    char **peers; /* for each node, its ranks as a comma-separated list */
    uint32_t node_count;
    uint32_t rank_count;   /* PMIX_JOB_SIZE, or else the count in the maps; 0 if unknown */
    uint32_t *app_numbers; /* by rank, or PSHM_NO_APP; set by pshm_write_proc_info() */

    bool has_size, has_node_count, has_max_procs;
    char *node_list;
    struct pshm_nested_info *nested;
    struct pshm_error error;
};

/* Fails if the info is malformed, and describes the cause in parsed->error. Release `parsed` in any
 * case. */
pmix_status_t pshm_job_info_parse(const pmix_info_t info[], size_t info_count,
                                  struct pshm_job_info *parsed);
void pshm_job_info_release(struct pshm_job_info *parsed);

/* Adds to parsed->remainder the job-level values that hash would derive from the maps, and corrects
 * PMIX_NUM_NODES. */
pmix_status_t pshm_job_info_derive(struct pshm_job_info *parsed);

/* Equal for equal sizes and maps. */
uint64_t pshm_job_info_get_digest(const struct pshm_job_info *parsed);

/* Whether this is the key of a session's, job's, app's or node's array. */
bool pshm_is_realm_array(const char *key);

/* The host's info takes kilobytes for each rank, mostly the unused ends of keys, so it is in no CPU
 * cache. */
static inline void pshm_prefetch_info(const pmix_info_t *info)
{
    __builtin_prefetch(info->key);
    __builtin_prefetch(info->key + 31); /* strcmp() reads this much at once */
    __builtin_prefetch(&info->value);
    __builtin_prefetch(&info->value.data);
}
