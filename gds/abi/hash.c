#include "gds/abi/hash.h"

#include "gds/abi/layout.h"
#include "gds/abi/lock.h"
#include "gds/abi/workarounds/hash_takeover.h"

pmix_status_t pshm_hash_fetch(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    PSHM_LOCKED();

    return pshm_hash_module ? pshm_call_fetch_slot(pshm_hash_module->fetch, request, kvs)
                            : PMIX_ERR_INIT;
}

pmix_status_t pshm_hash_fetch_without_ranks(struct pmix_namespace_t *nspace,
                                            const struct pshm_request *request,
                                            struct pshm_kvs *kvs)
{
    PSHM_LOCKED();
    /* nprocs follows the name, and from 4.1 three bytes of a version. */
    size_t offset = pshm_layout.item_size + sizeof(char *) + (pshm_is_since(4, 1, 0) ? 4 : 0);
    pmix_rank_t *member = &PSHM_MEMBER(nspace, offset, pmix_rank_t);
    pmix_rank_t rank_count = PSHM_TAKE(*member, 0);
    pmix_status_t status = pshm_hash_fetch(request, kvs);

    *member = rank_count;
    return status;
}

pmix_status_t pshm_hash_store_job_info(const char *nspace, struct pshm_buffer *job_info)
{
    PSHM_LOCKED();

    return pshm_hash_module->store_job_info(nspace, job_info);
}
