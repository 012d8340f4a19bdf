#include "gds/client/any_rank.h"

#include <stdcountof.h>
#include <sys/param.h>

#include "gds/abi/hash.h"
#include "gds/abi/lock.h"
#include "gds/client/peers.h"

static pmix_status_t fetch_rank_from_hash(const struct pshm_request *request, pmix_rank_t rank,
                                          struct pshm_kvs *kvs)
{
    pmix_proc_t proc = *request->proc;
    struct pshm_request one_rank = *request;

    proc.rank = rank;
    one_rank.proc = &proc;
    if (one_rank.scope == PMIX_GLOBAL) /* at one rank, that would give a value for each scope */
        one_rank.scope = PMIX_SCOPE_UNDEF;
    return pshm_hash_fetch(&one_rank, kvs);
}

/* hash caches the replies to such gets under the client's own rank. */
static pmix_status_t fetch_cached(struct pshm_client *client, const struct pshm_request *request,
                                  struct pshm_kvs *kvs)
{
    PSHM_LOCKED();

    if (!client->nspace || client->has_cached_values ||
        client->mapping.header->counters.invalidated > 0)
        return pshm_hash_fetch(request, kvs);
    if (fetch_rank_from_hash(request, client->self.rank, kvs) == PMIX_SUCCESS)
        return PMIX_SUCCESS;
    return pshm_hash_fetch_without_ranks(client->nspace, request, kvs);
}

/* A value in another scope counts if the request is global, or if hash has cached it. The segment's
 * is then the newer one. */
static pmix_status_t fetch_from_other_scopes(struct pshm_client *client,
                                             const struct pshm_request *request,
                                             struct pshm_rank_range owners, struct pshm_kvs *kvs)
{
    PSHM_SCOPED_KVS(cached);
    pmix_status_t status = fetch_cached(client, request, &cached);
    bool reads_all_scopes =
        status == PMIX_SUCCESS || pshm_get_requested_scope(request) == PMIX_GLOBAL;

    for (pmix_rank_t rank = owners.first; reads_all_scopes && rank < owners.end; rank++)
        if (pshm_fetch_from_slot(&client->segment, rank, PSHM_ALL_SCOPES, request, kvs) ==
            PMIX_SUCCESS)
            return PMIX_SUCCESS;
    pshm_kvs_splice(kvs, &cached);
    return status;
}

/* The lowest rank from `start` on that is in any of the ranges, or UINT32_MAX. */
static uint32_t find_next_rank(const struct pshm_rank_range ranges[], size_t range_count,
                               uint32_t start)
{
    uint32_t next = UINT32_MAX;

    for (size_t i = 0; i < range_count; i++)
        if (start < ranges[i].end)
            next = MIN(next, MAX(start, ranges[i].first));
    return next;
}

pmix_status_t pshm_fetch_any_rank(struct pshm_client *client, const struct pshm_request *request,
                                  struct pshm_kvs *kvs)
{
    const struct pshm_hashed_string key = pshm_hash_string(request->key);
    const struct pshm_rank_range owners = pshm_find_owners(&client->mapping, request->key);
    const struct pshm_rank_range candidates[] = {
        owners,
        pshm_overrides_find_peers(&client->overrides, &key),
        {client->self.rank, client->self.rank + 1},
    };

    for (uint32_t rank = 0; (rank = find_next_rank(candidates, countof(candidates), rank)) <
                            client->mapping.rank_count;
         rank++) {
        unsigned scope_mask = pshm_get_peer_scopes(request->scope);

        if (!pshm_is_peer(client, rank))
            scope_mask &= PSHM_SCOPE_INTERNAL;
        if ((pshm_is_overridden(client, rank, request->key)
                 ? fetch_rank_from_hash(request, rank, kvs)
                 : pshm_fetch_from_slot(&client->segment, rank, scope_mask, request, kvs)) ==
            PMIX_SUCCESS)
            return PMIX_SUCCESS;
    }
    return fetch_from_other_scopes(client, request, owners, kvs);
}
