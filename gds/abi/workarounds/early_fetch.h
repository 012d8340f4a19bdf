/* Upstream: _getfn_fastpath() in src/client/pmix_client_get.c. Affected: libpmix 3.2 to 4.2.
 *
 * It fetches on the caller's thread without applying the get's scope or refresh directives. After a
 * miss, libpmix fetches again on the progress thread, with them. */
#pragma once

#include "gds/abi/info.h"
#include "gds/abi/request.h"

/* Whether the fetch must miss. `kvs` is the list that libpmix passed to fetch(). */
static inline bool pshm_is_early_fetch(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    void *record = pshm_find_record(kvs);

    return !pshm_is_since(5, 0, 0) && request->key && pshm_record_requests_copy(record) &&
           !pshm_record_get_caller(record)->callback &&
           !pshm_has_only_wait_directives(request->info, request->info_count);
}
