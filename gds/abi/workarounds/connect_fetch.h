/* Upstream: PMIx_Connect_nb(). Affected: libpmix 6.0 and later.
 *
 * The lowest rank of a job fetches the whole job map, at 4 KiB for each rank, to send it to the
 * other jobs. It keeps only one value of each key, and all ranks' arrays have the same key. */
#pragma once

#include "gds/abi/request.h"

/* `kvs` is the list that libpmix passed to fetch(). */
static inline bool pshm_is_connect_fetch(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    void *record = pshm_find_record(kvs);

    return pshm_is_since(6, 0, 0) && !request->key && request->proc->rank == PMIX_RANK_WILDCARD &&
           request->scope == PMIX_SCOPE_UNDEF && request->info_count == 0 &&
           !pshm_record_has_directives(record) && !pshm_record_get_caller(record)->context;
}
