#include "gds/libpmix/workarounds/node_ids.h"

#include "gds/abi/buffer.h"
#include "gds/libpmix/private.h"

bool pshm_peer_loses_node_ids(const struct pmix_peer_t *peer)
{
    return peer->proc_type.major == 4 && peer->proc_type.minor == 2 && peer->proc_type.release >= 2;
}

pmix_status_t pshm_pack_node_id(struct pshm_buffer *reply, const struct pmix_peer_t *peer,
                                const struct pshm_kvs *hostname, const struct pshm_kvs *id)
{
    const struct pshm_bfrops bfrops = pshm_peer_get_bfrops(peer);
    pmix_status_t status =
        pshm_buffer_pack_proc_blob(reply, &bfrops, peer->info->pname.rank, hostname);

    return status == PMIX_SUCCESS ? pshm_buffer_pack_kvs(reply, &bfrops, id) : status;
}
