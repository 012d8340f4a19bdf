#include "gds/libpmix/peer.h"

#include "gds/libpmix/private.h"

struct pshm_nspace_info pshm_nspace_get_info(const struct pmix_namespace_t *nspace)
{
    const pmix_namespace_t *native = TO_NSPACE(nspace);

    return (struct pshm_nspace_info){native->nspace, native->nprocs, native->nlocalprocs,
                                     native->ndelivered};
}

void pshm_nspace_retain(struct pmix_namespace_t *nspace)
{
    PMIX_RETAIN(TO_NSPACE(nspace));
}

void pshm_nspace_release(struct pmix_namespace_t *nspace)
{
    pmix_namespace_t *native = TO_NSPACE(nspace);

    PMIX_RELEASE(native);
}

bool pshm_nspace_has_uid(const struct pmix_namespace_t *nspace, uid_t uid)
{
    const pmix_rank_info_t *client;

    PMIX_LIST_FOREACH (client, &TO_NSPACE(nspace)->ranks, pmix_rank_info_t)
        if (client->uid == uid)
            return true;
    return false;
}

uint32_t *pshm_nspace_list_local_ranks(const struct pmix_namespace_t *nspace, size_t *count)
{
    uint32_t *ranks = calloc(pmix_list_get_size(&TO_NSPACE(nspace)->ranks) + 1, sizeof(*ranks));
    const pmix_rank_info_t *client;

    *count = 0;
    PMIX_LIST_FOREACH (client, &TO_NSPACE(nspace)->ranks, pmix_rank_info_t)
        if (ranks)
            ranks[(*count)++] = client->pname.rank;
    return ranks;
}

struct pmix_peer_t *pshm_nspace_find_peer(const struct pmix_namespace_t *nspace, pmix_rank_t rank)
{
    const pmix_rank_info_t *client;

    PMIX_LIST_FOREACH (client, &TO_NSPACE(nspace)->ranks, pmix_rank_info_t)
        if (client->pname.rank == rank && client->peerid >= 0)
            return pmix_pointer_array_get_item(&pmix_server_globals.clients, client->peerid);
    return nullptr;
}

struct pshm_peer_info pshm_peer_get_info(const struct pmix_peer_t *peer)
{
    return (struct pshm_peer_info){
        FROM_NSPACE(peer->nptr),
        peer->nptr->nspace,
        peer->info->pname.rank,
        peer->sd,
        PMIX_PEER_IS_CLIENT(peer),
        PSHM_VERSION(peer->proc_type.major, peer->proc_type.minor, peer->proc_type.release)};
}
