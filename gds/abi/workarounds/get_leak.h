/* Upstream: _value_cbfunc() in src/client/pmix_client_get.c. Affected: libpmix 5.0 to 6.1.
 *
 * It completes a blocking get by copying the value over the only pointer to it. A fetch can find
 * the get that it serves, and give it a callback that keeps the value instead. */
#pragma once

#include "gds/abi/types.h"

/* `kvs` is the list that libpmix passed to fetch(). */
void pshm_stop_get_leak(const struct pshm_request *request, struct pshm_kvs *kvs);
