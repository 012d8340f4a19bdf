#include "gds/libpmix/workarounds/rank_scan.h"

#include "gds/abi/lock.h"
#include "gds/libpmix/hash.h"
#include "gds/libpmix/private.h"

static void release_reply_cache(pmix_namespace_t *nspace)
{
    if (nspace->jobbkt)
        PMIX_RELEASE(nspace->jobbkt);
    nspace->jobbkt = nullptr;
}

pmix_status_t pshm_hash_register_without_ranks(struct pmix_peer_t *peer, struct pshm_buffer *reply)
{
    PSHM_LOCKED();
    pmix_rank_t rank_count = PSHM_TAKE(peer->nptr->nprocs, 0);

    /* hash retains and releases it, so it must be a constructed object. */
    PMIX_CONSTRUCT(TO_BUFFER(reply), pmix_buffer_t);
    release_reply_cache(peer->nptr);

    pmix_status_t status = pshm_hash_register_job_info(peer, reply);
    release_reply_cache(peer->nptr);
    peer->nptr->nprocs = rank_count;
    return status;
}
