/* fetch() gained a peer in libpmix 5.0.7, and a realm in 7.0. */
#include "gds/abi/module.h"

#include "gds/abi/info.h"
#include "gds/abi/library.h"
#include "gds/abi/process.h"
#include "gds/abi/workarounds/get_leak.h"

/* pmix_realm_t is enum pshm_realm plus this. Its 0 also means the job. */
constexpr unsigned FIRST_REALM = 1;

static pshm_fetch_fn *fetch_handler;

static pmix_status_t handle_fetch(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    pshm_stop_get_leak(request, kvs);
    return fetch_handler(request, kvs);
}

static pmix_status_t fetch_with_realm(struct pmix_peer_t *peer, const pmix_proc_t *proc,
                                      pmix_scope_t scope, bool, const char *key, pmix_info_t info[],
                                      size_t info_count, unsigned realm, struct pshm_kvs *kvs)
{
    return handle_fetch(&(struct pshm_request){peer, proc, scope, key, info, info_count,
                                               .realm = realm ? realm - FIRST_REALM : realm},
                        kvs);
}

static pmix_status_t fetch_with_peer(struct pmix_peer_t *peer, const pmix_proc_t *proc,
                                     pmix_scope_t scope, bool, const char *key, pmix_info_t info[],
                                     size_t info_count, struct pshm_kvs *kvs)
{
    return handle_fetch(&(struct pshm_request){peer, proc, scope, key, info, info_count,
                                               .realm = pshm_get_realm(key, info, info_count)},
                        kvs);
}

static pmix_status_t fetch_without_peer(const pmix_proc_t *proc, pmix_scope_t scope, bool copy,
                                        const char *key, pmix_info_t info[], size_t info_count,
                                        struct pshm_kvs *kvs)
{
    return fetch_with_peer(nullptr, proc, scope, copy, key, info, info_count, kvs);
}

void *pshm_make_fetch_slot(pshm_fetch_fn *fetch)
{
    fetch_handler = fetch;
    if (pshm_is_since(7, 0, 0))
        return (void *)fetch_with_realm;
    return pshm_is_since(5, 0, 7) ? (void *)fetch_with_peer : (void *)fetch_without_peer;
}

pmix_status_t pshm_call_fetch_slot(void *slot, const struct pshm_request *request,
                                   struct pshm_kvs *kvs)
{
    struct pmix_peer_t *peer = request->peer ?: pshm_get_own_peer();

    if (pshm_is_since(7, 0, 0))
        return ((typeof(fetch_with_realm) *)slot)(peer, request->proc, request->scope, true,
                                                  request->key, request->info, request->info_count,
                                                  FIRST_REALM + request->realm, kvs);
    if (pshm_is_since(5, 0, 7))
        return ((typeof(fetch_with_peer) *)slot)(peer, request->proc, request->scope, true,
                                                 request->key, request->info, request->info_count,
                                                 kvs);
    return ((typeof(fetch_without_peer) *)slot)(request->proc, request->scope, true, request->key,
                                                request->info, request->info_count, kvs);
}
