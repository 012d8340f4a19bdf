#include "gds/client/direct_get.h"

#include <dlfcn.h>

#include "gds/abi/info.h"
#include "gds/abi/library.h"
#include "gds/abi/process.h"
#include "gds/client/fetch.h"
#include "gds/client/peers.h"
#include "gds/client/rebind.h"
#include "gds/common/fast_get.h"
#include "gds/value/codec.h"
#include "shmem/util/public_names.h"

/* libpmix returns its own version for this key, at any rank. */
#define KEY_VERSION "pmix.vers.num"

/* The result of a get that is left to libpmix. */
constexpr pmix_status_t UNSERVED = PSHM_FAST_GET_UNSERVED;

/* PMIx_Get() has no context. `client` is never cleared, since a get may be in progress. */
static struct {
    struct pshm_client *_Atomic client;
    bool is_started;
    bool has_rebound;
} state;

/* libpmix may expand a compressed value, and converts a node id. */
static bool is_converted(const char *key, pmix_data_type_t type)
{
    return type == PMIX_COMPRESSED_STRING || type == PMIX_COMPRESSED_BYTE_OBJECT ||
           (type != PMIX_UINT32 && type != PMIX_BYTE_OBJECT && pshm_is_key(key, PMIX_NODEID));
}

/* Takes ownership of the bytes of `stored`. */
static pmix_status_t return_stored(const struct pshm_client *client, struct pshm_value *stored,
                                   pmix_value_t **result)
{
    pmix_value_t *value = malloc(sizeof(*value));

    if (!value || pshm_decode(&client->segment.bfrops, stored, value) != PMIX_SUCCESS) {
        pshm_value_clear(stored);
        free(value);
        return UNSERVED;
    }
    *result = value;
    return PMIX_SUCCESS;
}

/* The common case, which takes no lock and creates no object of libpmix. */
static pmix_status_t get_from_segment(struct pshm_client *client, pmix_rank_t peer, const char *key,
                                      pmix_value_t **result)
{
    struct pshm_value stored;

    if (pshm_look_up_peer(client, peer, key, PSHM_VISIBLE_SCOPES, &stored) < 0)
        return UNSERVED;
    if (stored.encoding != PSHM_ENCODING_PACKED && !is_converted(key, stored.type))
        return return_stored(client, &stored, result);
    pshm_value_clear(&stored);
    return UNSERVED;
}

static bool is_optional(const pmix_info_t info[], size_t info_count)
{
    bool result = false;

    for (size_t i = 0; i < info_count; i++)
        if (pshm_is_key(info[i].key, PMIX_OPTIONAL))
            result = pshm_is_info_true(&info[i]);
    return result;
}

/* Makes the fetch that libpmix would make on its progress thread. */
static pmix_status_t get_by_fetch(struct pshm_client *client, const struct pshm_request *request,
                                  pmix_value_t **result)
{
    /* PMIx_Finalize() is about to unload what hash and the bfrops modules use. */
    if (!pshm_is_initialized() || pshm_is_key(request->key, KEY_VERSION) ||
        strnlen(request->key, PMIX_MAX_KEYLEN + 1) > PMIX_MAX_KEYLEN)
        return UNSERVED;

    PSHM_SCOPED_KVS(kvs);
    pmix_status_t status = pshm_client_fetch(client, request, &kvs);
    struct pshm_kv *kv = pshm_kvs_get_next(&kvs, nullptr);

    if (status == PMIX_ERR_NOT_FOUND && request->realm == PSHM_REALM_JOB &&
        is_optional(request->info, request->info_count)) {
        *result = nullptr;
        return status;
    }
    if (status != PMIX_SUCCESS || pshm_kvs_get_count(&kvs) != 1 ||
        !pshm_is_key(kv->key, request->key) || is_converted(kv->key, kv->value->type))
        return UNSERVED;
    *result = PSHM_TAKE(kv->value, nullptr);
    return PMIX_SUCCESS;
}

/* An empty namespace means the caller's. */
static bool is_own_job(const struct pshm_client *client, const pmix_proc_t *proc)
{
    return pshm_is_attached_to(client, proc->nspace[0] ? proc->nspace : client->self.nspace);
}

/* Serves the gets that libpmix would only look up: those of the client's own job that have a key,
 * a rank or PMIX_RANK_WILDCARD, and no directive that selects other data. */
static pmix_status_t serve_get(const pmix_proc_t *proc, const char *key, const pmix_info_t info[],
                               size_t info_count, pmix_value_t **result)
{
    struct pshm_client *client = state.client;

    if (!proc || !key || !result || !is_own_job(client, proc) ||
        !pshm_has_only_wait_directives(info, info_count))
        return UNSERVED;

    enum pshm_realm realm = pshm_get_key_realm(key);
    if (pshm_is_peer(client, proc->rank) &&
        (realm == PSHM_REALM_JOB || pshm_is_location_key(key)) &&
        get_from_segment(client, proc->rank, key, result) == PMIX_SUCCESS)
        return PMIX_SUCCESS;

    pmix_proc_t target = client->self;
    target.rank = proc->rank;
    if (proc->rank == PMIX_RANK_WILDCARD) {
        if (pshm_is_location_key(key))
            return UNSERVED;
        /* From 5.0, libpmix looks for the caller's own node, app or session at this rank. */
        if (realm != PSHM_REALM_JOB && pshm_is_since(5, 0, 0))
            target.rank = PMIX_RANK_UNDEF;
    } else if (proc->rank >= client->mapping.rank_count || realm != PSHM_REALM_JOB) {
        return UNSERVED;
    }
    return get_by_fetch(client,
                        &(struct pshm_request){.proc = &target,
                                               .key = key,
                                               .info = (pmix_info_t *)info,
                                               .info_count = info_count,
                                               .realm = realm},
                        result);
}

/* For the keys that show which route a get has taken. */
static bool is_own_key(const pmix_proc_t *proc, const char *key, const char *expected_key)
{
    const struct pshm_client *client = state.client;

    return proc && key && proc->rank == client->self.rank && is_own_job(client, proc) &&
           pshm_is_key(key, expected_key);
}

static pmix_status_t get_rebound(const pmix_proc_t *proc, const char *key, const pmix_info_t info[],
                                 size_t info_count, pmix_value_t **result)
{
    struct pshm_value flag = {.type = PMIX_BOOL, .encoding = PSHM_ENCODING_INLINE, .scalar = 1};
    pmix_status_t status = result && is_own_key(proc, key, PSHM_KEY_DIRECT_GET)
                               ? return_stored(state.client, &flag, result)
                               : serve_get(proc, key, info, info_count, result);

    return status == UNSERVED ? pshm_libpmix.get(proc, key, info, info_count, result) : status;
}

static int get_preloaded(const void *proc, const char *key, const void *info, size_t info_count,
                         void *result)
{
    if (!result || !is_own_key(proc, key, PSHM_KEY_ACCESS_MODE))
        return serve_get(proc, key, info, info_count, result);

    struct pshm_value mode = {.bytes = strdup(PSHM_MODE_SEGMENT_FAST),
                              .type = PMIX_STRING,
                              .encoding = PSHM_ENCODING_STRING};
    return mode.bytes ? return_stored(state.client, &mode, result) : UNSERVED;
}

static void register_with_preloaded_library(pshm_fast_lookup_fn *lookup)
{
    typeof(pshm_fast_get_register_2) *register_lookup =
        dlsym(RTLD_DEFAULT, PSHM_FAST_GET_REGISTER_SYMBOL);

    if (register_lookup)
        register_lookup(lookup);
}

void pshm_start_direct_gets(struct pshm_client *client)
{
    state.client = client;
    state.is_started = true;
    register_with_preloaded_library(get_preloaded);
    state.has_rebound =
        pshm_parse_direct_get(client->parameters) &&
        pshm_rebind_symbol("PMIx_Get", (void *)pshm_libpmix.get, (void *)get_rebound) > 0;
}

/* The references are restored, since libpmix may next be loaded at another address. */
void pshm_stop_direct_gets(void)
{
    if (PSHM_TAKE(state.is_started, false))
        register_with_preloaded_library(nullptr);
    if (PSHM_TAKE(state.has_rebound, false))
        (void)pshm_rebind_symbol("PMIx_Get", (void *)get_rebound, (void *)pshm_libpmix.get);
}
