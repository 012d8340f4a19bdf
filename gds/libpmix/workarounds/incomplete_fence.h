/* Upstream: _collect_data() in src/server/pmix_server_ops.c. Affected: every libpmix.
 *
 * It treats a failed fetch as a lack of data, so the fence succeeds while other nodes keep the
 * rank's earlier values. The host's fence_nb() is wrapped, and such a node contributes a part that
 * says it collected nothing. That fails a collecting fence on every node, whatever its store. */
#pragma once

#include <pmix_server.h>

void pshm_incomplete_fence_start(bool (*is_data_incomplete)(const char *nspace));
void pshm_incomplete_fence_stop(void);

/* The host's own fence_nb(), for data that is not libpmix's. NULL if it has none. */
pmix_server_fencenb_fn_t pshm_get_host_fence(void);
