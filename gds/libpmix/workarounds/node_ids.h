/* Upstream: hash_store_job_info(). Affected: clients on libpmix 4.2.2 to 4.2.9.
 *
 * A get of a remote rank's PMIX_NODEID searches its node's values, where hash does not keep the id
 * that comes in a node array. It keeps an id there only if it comes as a job-level value, and then
 * under the client's own host name. So the reply tells the client that it runs on each node in
 * turn. */
#pragma once

#include "gds/abi/types.h"

bool pshm_peer_loses_node_ids(const struct pmix_peer_t *peer);

/* `hostname` and `id` hold a node's PMIX_HOSTNAME and PMIX_NODEID. The peer's real job data must
 * follow the last node. */
pmix_status_t pshm_pack_node_id(struct pshm_buffer *reply, const struct pmix_peer_t *peer,
                                const struct pshm_kvs *hostname, const struct pshm_kvs *id);
