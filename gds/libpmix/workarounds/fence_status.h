/* Reports a failure of store_modex() to every participant of that fence. Call both under the lock.
 */
#pragma once

#include "gds/libpmix/private.h"

/* `status` is the result of store_modex() for `tracker`. */
void pshm_fence_status_record(pmix_server_trkr_t *tracker, pmix_status_t status);

/* For mark_modex_complete(). If the fence that libpmix is completing has failed, replaces the
 * contents of `reply` with its status and returns true. */
bool pshm_fence_status_replace_reply(pmix_peer_t *peer, pmix_buffer_t *reply);
