/* Upstream: pmix_server_get(). Affected: every libpmix.
 *
 * It treats a failed fetch as a lack of data, so a get of a local rank then waits for a commit that
 * may never come. */
#pragma once

#include "gds/abi/types.h"

/* Fails the namespace's gets that wait for a local commit. Call it from an event of its own. */
void pshm_fail_pending_gets(struct pmix_namespace_t *nspace, pmix_status_t status);
