#include "gds/server/job_info.h"

#include "gds/libpmix/info.h"
#include "shmem/reader/dictionary.h"
#include "shmem/util/array.h"

/* What hash receives of a PMIX_JOB_INFO_ARRAY. */
struct pshm_nested_info {
    struct pshm_nested_info *next;
    struct pshm_infos remainder;
    pmix_data_array_t array;
};

bool pshm_is_realm_array(const char *key)
{
    return strncmp(key, "pmix.", 5) == 0 &&
           (pshm_is_key(key, PMIX_NODE_INFO_ARRAY) || pshm_is_key(key, PMIX_APP_INFO_ARRAY) ||
            pshm_is_key(key, PMIX_JOB_INFO_ARRAY) || pshm_is_key(key, PMIX_SESSION_INFO_ARRAY));
}

static pmix_status_t fail_no_memory(struct pshm_job_info *parsed)
{
    return pshm_fail(&parsed->error, PMIX_ERR_NOMEM, "there is no memory to parse it");
}

static pmix_status_t append_info(struct pshm_job_info *parsed, struct pshm_infos *remainder,
                                 const pmix_info_t *info)
{
    if (PSHM_RESERVE(remainder->infos, remainder->capacity, remainder->count + 1) < 0)
        return fail_no_memory(parsed);
    remainder->infos[remainder->count++] = *info;
    return PMIX_SUCCESS;
}

/* Rejects what hash would dereference without checking. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the host nests its arrays
static pmix_status_t validate_info(struct pshm_job_info *parsed, const pmix_info_t *info)
{
    if ((pshm_is_key(info->key, PMIX_HOSTNAME) || pshm_is_key(info->key, PMIX_HOSTNAME_ALIASES)) &&
        (info->value.type != PMIX_STRING || !info->value.data.string))
        return pshm_fail(&parsed->error, PMIX_ERR_TYPE_MISMATCH, "%s is not a string", info->key);

    bool is_qualified = pshm_is_key(info->key, PMIX_QUALIFIED_VALUE);
    if (!is_qualified && !pshm_is_realm_array(info->key))
        return PMIX_SUCCESS;

    const pmix_data_array_t *array = pshm_get_info_array(&info->value);
    if (!array || (is_qualified && array->size == 0))
        return pshm_fail(&parsed->error, PMIX_ERR_TYPE_MISMATCH, "%s is not an array of info",
                         info->key);

    pmix_status_t status = PMIX_SUCCESS;
    for (size_t i = 0; status == PMIX_SUCCESS && !is_qualified && i < array->size; i++)
        status = validate_info(parsed, (const pmix_info_t *)array->array + i);
    return status;
}

static pmix_status_t parse_proc_data(struct pshm_job_info *parsed, const pmix_value_t *value)
{
    const pmix_data_array_t *array = pshm_get_info_array(value);
    pmix_rank_t rank;
    size_t index;

    if (!array || !pshm_find_proc_data_rank(array, &rank, &index))
        return pshm_fail(&parsed->error, PMIX_ERR_TYPE_MISMATCH,
                         PMIX_PROC_DATA
                         " number %zu is not an array of info that starts with a rank",
                         parsed->proc_count + 1);
    if (PSHM_RESERVE(parsed->procs, parsed->proc_capacity, parsed->proc_count + 1) < 0)
        return fail_no_memory(parsed);
    parsed->procs[parsed->proc_count++] =
        (struct pshm_proc_data){value, array->array, array->size, rank, (uint32_t)index};
    return PMIX_SUCCESS;
}

static pmix_status_t parse_map(struct pshm_job_info *parsed, const pmix_info_t *map, char ***parts)
{
    if (*parts)
        return pshm_fail(&parsed->error, PMIX_ERR_BAD_PARAM, "%s is given twice", map->key);

    pmix_status_t status = pshm_parse_map(map, parts);
    if (status != PMIX_SUCCESS)
        return pshm_fail(&parsed->error, status, "%s is not a map that libpmix can read", map->key);
    return PMIX_SUCCESS;
}

static pmix_status_t parse_infos(struct pshm_job_info *parsed, const pmix_info_t info[],
                                 size_t info_count, struct pshm_infos *remainder);

// NOLINTNEXTLINE(misc-no-recursion): one level
static pmix_status_t parse_job_array(struct pshm_job_info *parsed, const pmix_info_t *info)
{
    const pmix_data_array_t *array = info->value.data.darray;
    struct pshm_nested_info *nested = calloc(1, sizeof(*nested));

    if (!nested)
        return fail_no_memory(parsed);
    nested->next = parsed->nested;
    parsed->nested = nested;

    pmix_status_t status = parse_infos(parsed, array->array, array->size, &nested->remainder);
    if (status != PMIX_SUCCESS || nested->remainder.count == 0)
        return status;

    pmix_info_t copy = *info;
    nested->array =
        (pmix_data_array_t){PMIX_INFO, nested->remainder.count, nested->remainder.infos};
    copy.value.data.darray = &nested->array;
    return append_info(parsed, &parsed->remainder, &copy);
}

// NOLINTNEXTLINE(misc-no-recursion): one level
static pmix_status_t parse_info(struct pshm_job_info *parsed, const pmix_info_t *info,
                                struct pshm_infos *remainder)
{
    bool is_top_level = remainder == &parsed->remainder;

    if (pshm_is_key(info->key, PMIX_PROC_DATA))
        return parse_proc_data(parsed, &info->value);
    if (pshm_is_key(info->key, PMIX_NODE_MAP))
        return parse_map(parsed, info, &parsed->hostnames);
    if (pshm_is_key(info->key, PMIX_PROC_MAP))
        return parse_map(parsed, info, &parsed->peers);

    pmix_status_t status = validate_info(parsed, info);
    if (status != PMIX_SUCCESS)
        return status;
    if (is_top_level && pshm_is_key(info->key, PMIX_JOB_INFO_ARRAY))
        return parse_job_array(parsed, info);
    if (pshm_is_key(info->key, PMIX_JOB_SIZE)) {
        parsed->has_size = true;
        parsed->rank_count = info->value.data.uint32;
    }
    parsed->has_node_count |= is_top_level && pshm_is_key(info->key, PMIX_NUM_NODES);
    parsed->has_max_procs |= is_top_level && pshm_is_key(info->key, PMIX_MAX_PROCS);
    return append_info(parsed, remainder, info);
}

/* Each step follows a pointer that the step before prefetched some iterations earlier. */
static void prefetch_arrays(const pmix_info_t info[], size_t info_count)
{
    const size_t step = 4;

    if (info_count <= 3 * step)
        return;
    pshm_prefetch_info(&info[3 * step]);
    if (info[2 * step].value.type == PMIX_DATA_ARRAY)
        __builtin_prefetch(info[2 * step].value.data.darray);

    const pmix_data_array_t *array = pshm_get_info_array(&info[step].value);
    if (array && array->size > 0)
        pshm_prefetch_info(array->array);
}

// NOLINTNEXTLINE(misc-no-recursion): one level
static pmix_status_t parse_infos(struct pshm_job_info *parsed, const pmix_info_t info[],
                                 size_t info_count, struct pshm_infos *remainder)
{
    pmix_status_t status = PMIX_SUCCESS;

    for (size_t i = 0; status == PMIX_SUCCESS && i < info_count; i++) {
        prefetch_arrays(&info[i], info_count - i);
        status = parse_info(parsed, &info[i], remainder);
    }
    return status;
}

static uint32_t count_strings(char *const *strings)
{
    uint32_t count = 0;

    while (strings[count])
        count++;
    return count;
}

static uint32_t count_mapped_ranks(const struct pshm_job_info *parsed)
{
    uint32_t count = parsed->node_count;

    for (uint32_t node = 0; node < parsed->node_count; node++)
        for (const char *c = parsed->peers[node]; *c; c++)
            count += *c == ',';
    return count;
}

pmix_status_t pshm_job_info_parse(const pmix_info_t info[], size_t info_count,
                                  struct pshm_job_info *parsed)
{
    *parsed = (struct pshm_job_info){};

    pmix_status_t status = parse_infos(parsed, info, info ? info_count : 0, &parsed->remainder);
    if (status != PMIX_SUCCESS)
        return status;
    if (!parsed->hostnames || !parsed->peers) { /* hash ignores one map without the other */
        pshm_argv_free(&parsed->hostnames);
        pshm_argv_free(&parsed->peers);
        return PMIX_SUCCESS;
    }
    parsed->node_count = count_strings(parsed->hostnames);
    if (count_strings(parsed->peers) != parsed->node_count)
        return pshm_fail(&parsed->error, PMIX_ERR_BAD_PARAM,
                         "PMIX_NODE_MAP has %u nodes, but PMIX_PROC_MAP has %u", parsed->node_count,
                         count_strings(parsed->peers));
    if (!parsed->has_size)
        parsed->rank_count = count_mapped_ranks(parsed);
    return PMIX_SUCCESS;
}

static pmix_status_t append_value(struct pshm_job_info *parsed, const char *key, pmix_value_t value)
{
    pmix_info_t info = {.value = value};

    memcpy(info.key, key, strlen(key) + 1);
    return append_info(parsed, &parsed->remainder, &info);
}

static pmix_status_t append_count(struct pshm_job_info *parsed, const char *key, uint32_t count)
{
    return append_value(parsed, key, (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = count});
}

static void set_node_count(struct pshm_infos *infos, uint32_t node_count)
{
    for (size_t i = 0; i < infos->count; i++)
        if (pshm_is_key(infos->infos[i].key, PMIX_NUM_NODES))
            infos->infos[i].value = (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = node_count};
}

pmix_status_t pshm_job_info_derive(struct pshm_job_info *parsed)
{
    if (!parsed->hostnames)
        return PMIX_SUCCESS;
    set_node_count(&parsed->remainder, parsed->node_count);
    for (struct pshm_nested_info *nested = parsed->nested; nested; nested = nested->next)
        set_node_count(&nested->remainder, parsed->node_count);
    parsed->node_list = pshm_argv_join(parsed->hostnames, parsed->node_count, ',');
    if (!parsed->node_list)
        return fail_no_memory(parsed);

    pmix_status_t status =
        append_value(parsed, PMIX_NODE_LIST,
                     (pmix_value_t){.type = PMIX_STRING, .data.string = parsed->node_list});
    if (status == PMIX_SUCCESS && !parsed->has_node_count)
        status = append_count(parsed, PMIX_NUM_NODES, parsed->node_count);
    if (status == PMIX_SUCCESS && !parsed->has_size)
        status = append_count(parsed, PMIX_JOB_SIZE, parsed->rank_count);
    if (status == PMIX_SUCCESS && !parsed->has_max_procs)
        status = append_count(parsed, PMIX_MAX_PROCS, count_mapped_ranks(parsed));
    return status;
}

uint64_t pshm_job_info_get_digest(const struct pshm_job_info *parsed)
{
    uint64_t digest = parsed->rank_count;

    for (uint32_t node = 0; node < parsed->node_count; node++) {
        const uint64_t parts[] = {digest, pshm_hash_string(parsed->hostnames[node]).hash,
                                  pshm_hash_string(parsed->peers[node]).hash};

        digest = pshm_hash_bytes(parts, sizeof(parts)).hash;
    }
    return digest;
}

void pshm_job_info_release(struct pshm_job_info *parsed)
{
    while (parsed->nested) {
        struct pshm_nested_info *nested = PSHM_TAKE(parsed->nested, parsed->nested->next);

        free(nested->remainder.infos);
        free(nested);
    }
    free(parsed->remainder.infos);
    free(parsed->procs);
    free(parsed->app_numbers);
    free(parsed->node_list);
    pshm_argv_free(&parsed->hostnames);
    pshm_argv_free(&parsed->peers);
}
