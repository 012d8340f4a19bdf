/* hash, libpmix's built-in store, which holds whatever the segment does not. Each function takes
 * the module's lock. */
#pragma once

#include "gds/abi/types.h"

/* Fails with PMIX_ERR_INIT after PMIx_Finalize(), which a get on another thread can outlast. */
pmix_status_t pshm_hash_fetch(const struct pshm_request *request, struct pshm_kvs *kvs);
/* Likewise for a request that names no rank, without per-rank data. hash would visit every rank of
 * the namespace, so it is called with nprocs = 0. */
pmix_status_t pshm_hash_fetch_without_ranks(struct pmix_namespace_t *nspace,
                                            const struct pshm_request *request,
                                            struct pshm_kvs *kvs);
pmix_status_t pshm_hash_store_job_info(const char *nspace, struct pshm_buffer *job_info);
