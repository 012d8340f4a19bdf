/* Upstream: hash_register_job_info(). Affected: every libpmix.
 *
 * It visits every rank of the namespace, although the segment holds those ranks' data, and fails on
 * a rank that hash has no data of. It is called with nprocs = 0. */
#pragma once

#include "gds/abi/types.h"

/* pshm_hash_register_job_info() without per-rank data or a reply cache. `reply` must be empty. */
pmix_status_t pshm_hash_register_without_ranks(struct pmix_peer_t *peer, struct pshm_buffer *reply);
