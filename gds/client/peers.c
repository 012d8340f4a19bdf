#include "gds/client/peers.h"

#include <stdcountof.h>

#include "gds/abi/hash.h"
#include "gds/abi/info.h"
#include "gds/abi/lock.h"
#include "gds/value/qualified.h"

pmix_scope_t pshm_get_requested_scope(const struct pshm_request *request)
{
    const pmix_info_t *directive =
        pshm_find_info(request->info, request->info_count, PMIX_DATA_SCOPE);

    return directive ? directive->value.data.scope : request->scope;
}

int pshm_look_up_peer(struct pshm_client *client, pmix_rank_t peer, const char *key,
                      unsigned scope_mask, struct pshm_value *stored)
{
    struct pshm_hashed_string name = pshm_hash_string(key);
    struct pshm_key found;

    if (pshm_overrides_contain(&client->overrides, peer, true, &name))
        return -EEXIST;

    int rc = pshm_find_name(&client->mapping, PSHM_KEYS, &name, &found);
    if (rc == -ENOENT)
        return -ENOKEY;
    return rc < 0 ? rc : pshm_get_value(&client->mapping, peer, &found, scope_mask, stored);
}

bool pshm_is_overridden(const struct pshm_client *client, pmix_rank_t rank, const char *key)
{
    struct pshm_hashed_string name = pshm_hash_string(key);

    return pshm_overrides_contain(&client->overrides, rank, rank != client->self.rank, &name);
}

/* hash searches for the key before it looks at the rank, on PMIx 5 linearly and once for each
 * scope. Without a key it looks only at the rank, so that is tried first until it finds something.
 */
static pmix_status_t fetch_cached(struct pshm_client *client, const struct pshm_request *request,
                                  struct pshm_kvs *kvs)
{
    _Atomic bool *is_cached =
        &client->has_cached_peer[request->proc->rank % countof(client->has_cached_peer)];

    if (request->realm == PSHM_REALM_JOB && !*is_cached) {
        const struct pshm_request all_keys = {
            .peer = request->peer, .proc = request->proc, .scope = PMIX_SCOPE_UNDEF};
        PSHM_SCOPED_KVS(cached);

        if (pshm_hash_fetch(&all_keys, &cached) == PMIX_ERR_NOT_FOUND)
            return PMIX_ERR_NOT_FOUND;
        *is_cached = true;
    }
    return pshm_hash_fetch(request, kvs);
}

/* For a refresh, libpmix stores the server's values as PMIx_Store_internal() would. They must not
 * hide later values in the segment. */
static void remove_refreshed_overrides(struct pshm_client *client, pmix_rank_t peer)
{
    PSHM_SCOPED_KVS(refreshed);
    PSHM_LOCKED();

    (void)pshm_fetch_all(&client->segment, peer, PSHM_SCOPE_REMOTE, &refreshed);
    PSHM_KVS_FOREACH (kv, &refreshed)
        pshm_overrides_remove(&client->overrides, peer, pshm_get_real_key(kv->key, kv->value));
}

pmix_status_t pshm_list_peer(struct pshm_client *client, pmix_rank_t peer, unsigned scope_mask,
                             struct pshm_kvs *kvs)
{
    PSHM_SCOPED_KVS(values);
    pmix_status_t status = pshm_fetch_all(&client->segment, peer, scope_mask, &values);

    PSHM_KVS_FOREACH (kv, &values)
        if (pshm_is_overridden(client, peer, pshm_get_real_key(kv->key, kv->value)))
            pshm_kvs_remove(&values, kv);
    pshm_kvs_splice(kvs, &values);
    return status;
}

static pmix_status_t fetch_all_keys(struct pshm_client *client, const struct pshm_request *request,
                                    struct pshm_kvs *kvs)
{
    pmix_rank_t peer = request->proc->rank;
    PSHM_SCOPED_KVS(cached);
    pmix_status_t status = pshm_list_peer(client, peer, pshm_get_peer_scopes(request->scope), kvs);

    (void)pshm_hash_fetch(request, &cached);
    PSHM_KVS_FOREACH (kv, &cached)
        if (!pshm_is_overridden(client, peer, pshm_get_real_key(kv->key, kv->value)) &&
            pshm_slot_contains(&client->segment, peer, PSHM_ALL_SCOPES, kv->key, kv->value))
            pshm_kvs_remove(&cached, kv);
    pshm_kvs_splice(kvs, &cached);
    return status == PMIX_SUCCESS && pshm_kvs_get_count(kvs) == 0 ? PMIX_ERR_NOT_FOUND : status;
}

static bool try_scopes(const struct pshm_client *client, unsigned scope_mask,
                       const struct pshm_request *request, struct pshm_kvs *kvs)
{
    return pshm_fetch_from_slot(&client->segment, request->proc->rank, scope_mask, request, kvs) ==
           PMIX_SUCCESS;
}

static pmix_status_t fetch_key(struct pshm_client *client, const struct pshm_request *request,
                               bool is_refresh, struct pshm_kvs *kvs)
{
    pmix_scope_t scope = pshm_get_requested_scope(request);
    PSHM_SCOPED_KVS(hidden);

    if ((pshm_is_overridden(client, request->proc->rank, request->key) &&
         pshm_hash_fetch(request, kvs) == PMIX_SUCCESS) ||
        try_scopes(client, pshm_get_peer_scopes(scope), request, kvs) ||
        (scope != request->scope &&
         try_scopes(client, pshm_get_peer_scopes(request->scope), request, kvs)))
        return PMIX_SUCCESS;

    /* A cached value of a key that the segment has in another scope would never be updated. */
    bool reads_all_scopes = is_refresh || scope == PMIX_GLOBAL;
    if (try_scopes(client, PSHM_ALL_SCOPES, request, reads_all_scopes ? kvs : &hidden))
        return reads_all_scopes ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND;
    return fetch_cached(client, request, kvs);
}

pmix_status_t pshm_fetch_peer(struct pshm_client *client, const struct pshm_request *request,
                              struct pshm_kvs *kvs)
{
    pmix_rank_t peer = request->proc->rank;

    if (request->key && pshm_has_only_wait_directives(request->info, request->info_count)) {
        struct pshm_value stored;
        int rc = pshm_look_up_peer(client, peer, request->key, pshm_get_peer_scopes(request->scope),
                                   &stored);
        pmix_status_t status =
            rc == 0 ? pshm_append_stored(&client->segment, request->key, &stored, kvs)
                    : PMIX_ERR_NOT_FOUND;

        if (status != PMIX_ERR_NOT_FOUND)
            return status;
        if (rc == -ENOKEY)
            return fetch_cached(client, request, kvs);
    }

    bool is_refresh = pshm_find_info(request->info, request->info_count, PMIX_GET_REFRESH_CACHE);
    if (is_refresh)
        remove_refreshed_overrides(client, peer);
    return request->key ? fetch_key(client, request, is_refresh, kvs)
                        : fetch_all_keys(client, request, kvs);
}
