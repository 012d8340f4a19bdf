/* The null backend: a gds module that measures libpmix's own overhead.
 *
 * It discards the job map, every put and every fence, and returns dummy values of the expected size
 * for the benchmark's gets. It delegates the few job keys that PMIx_Init needs to hash. */
#include "perf/workload.h"

#include <stdlib.h>
#include <string.h>

#include "src/include/pmix_config.h"
#include "src/include/pmix_globals.h"
#include "src/mca/base/pmix_base.h"
#include "src/mca/gds/gds.h"

#if PMIX_VERSION_MAJOR >= 7
#define FETCH_PARAMETERS struct pmix_peer_t *peer, FETCH_COMMON, pmix_realm_t realm
#define FETCH_ARGUMENTS peer, proc, scope, copy, key, info, count, realm
#elif PMIX_NUMERIC_VERSION >= 0x00050007
#define FETCH_PARAMETERS struct pmix_peer_t *peer, FETCH_COMMON
#define FETCH_ARGUMENTS peer, proc, scope, copy, key, info, count
#else
#define FETCH_PARAMETERS FETCH_COMMON
#define FETCH_ARGUMENTS proc, scope, copy, key, info, count
#endif
#define FETCH_COMMON                                                                             \
    const pmix_proc_t *proc, pmix_scope_t scope, bool copy, const char *key, pmix_info_t info[], \
        size_t count

constexpr int PRIORITY = 200;
constexpr int MAX_JOB_KEYS = 64;

extern const pmix_mca_base_component_t pmix_mca_gds_hash_component;

static pmix_gds_base_module_t *hash;
static pmix_byte_object_t dummy_value;

static bool is_benchmark_key(const char *key)
{
    return strncmp(key, KEY_PREFIX, strlen(KEY_PREFIX)) == 0;
}

static pmix_status_t append_result(const char *key, const void *data, pmix_data_type_t type,
                                   pmix_list_t *kvs)
{
    pmix_kval_t *kval = PMIX_NEW(pmix_kval_t);
    kval->key = strdup(key);
    PMIX_VALUE_CREATE(kval->value, 1);
    PMIX_VALUE_LOAD(kval->value, data, type);
    pmix_list_append(kvs, &kval->super);
    return PMIX_SUCCESS;
}

static pmix_status_t fetch(FETCH_PARAMETERS, pmix_list_t *kvs)
{
    if (key && is_benchmark_key(key))
        return append_result(key, &dummy_value, PMIX_BYTE_OBJECT, kvs);
    if (key && strcmp(key, KEY_MISSING) == 0)
        return PMIX_ERR_NOT_FOUND;
    if (key && (strcmp(key, PMIX_APP_RANK) == 0 || strcmp(key, PMIX_NODEID) == 0))
        return append_result(key, &proc->rank, PMIX_UINT32, kvs);
    if (key && strcmp(key, PMIX_HOSTNAME) == 0)
        return append_result(key, "node0", PMIX_STRING, kvs);
    return hash->fetch(FETCH_ARGUMENTS, kvs);
}

/* A rank must keep its own puts, since libpmix reads them back to commit them. */
static pmix_status_t store(const pmix_proc_t *proc, pmix_scope_t scope, pmix_kval_t *kval)
{
    if (PMIX_PEER_IS_SERVER(pmix_globals.mypeer) && is_benchmark_key(kval->key))
        return PMIX_SUCCESS;
    return hash->store(proc, scope, kval);
}

/* With PMIX_JOB_SIZE, hash would require data for every rank. */
static pmix_status_t cache_job_info(struct pmix_namespace_t *job, pmix_info_t info[], size_t count)
{
    static pmix_info_t filtered[MAX_JOB_KEYS];
    size_t filtered_count = 0;
    for (size_t i = 0; i < count && filtered_count < MAX_JOB_KEYS; i++)
        if (strcmp(info[i].key, PMIX_PROC_DATA) != 0 && strcmp(info[i].key, PMIX_NODE_MAP) != 0 &&
            strcmp(info[i].key, PMIX_PROC_MAP) != 0 && strcmp(info[i].key, PMIX_JOB_SIZE) != 0)
            filtered[filtered_count++] = info[i];
    return hash->cache_job_info(job, filtered, filtered_count);
}

static pmix_status_t assign_module(pmix_info_t *, size_t, int *priority)
{
    *priority = PRIORITY;
    return PMIX_SUCCESS;
}

/* A stub for any callback whose arguments are unused. */
static pmix_status_t return_success(void)
{
    return PMIX_SUCCESS;
}
#define STUB_OUT(callback) ((callback) = (typeof(callback))(void (*)(void))return_success)

static int query_component(pmix_mca_base_module_t **result, int *priority)
{
    static pmix_gds_base_module_t module = {.name = "null", .is_tsafe = PMIX_VERSION_MAJOR >= 7};
    const char *size = getenv(NULL_GDS_SIZE_VARIABLE);
    if (!size || pmix_mca_gds_hash_component.pmix_mca_query_component(
                     (pmix_mca_base_module_t **)&hash, priority) != PMIX_SUCCESS)
        return PMIX_ERROR;
    dummy_value.size = strtoul(size, nullptr, 10);
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): the benchmark sets the size
    dummy_value.bytes = calloc(dummy_value.size, 1);

    size_t callbacks_offset = offsetof(pmix_gds_base_module_t, init);
    memcpy((char *)&module + callbacks_offset, (char *)hash + callbacks_offset,
           sizeof(module) - callbacks_offset);
    STUB_OUT(module.init);
    STUB_OUT(module.finalize);
    STUB_OUT(module.store_modex);
    module.assign_module = assign_module;
    module.cache_job_info = cache_job_info;
    module.store = store;
    module.fetch = fetch;
    *result = (pmix_mca_base_module_t *)&module;
    *priority = PRIORITY;
    return PMIX_SUCCESS;
}

/* `base` is common to all libpmix versions. `unused` covers the members that 4.2.2 appends. */
[[gnu::visibility("default")]] struct {
    pmix_mca_base_component_t base;
    char unused[256];
} pmix_mca_gds_null_component = {.base = {
#if PMIX_VERSION_MAJOR >= 7
                                     PMIX_MCA_BASE_VERSION(gds),
#else
                                     PMIX_GDS_BASE_VERSION_1_0_0,
#endif
                                     .pmix_mca_component_name = "null",
                                     .pmix_mca_query_component = query_component,
                                 }};
