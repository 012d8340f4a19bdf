/* Fetching a peer's values. The order is: what this process has stored for the peer, the segment,
 * and then the server's replies that hash has cached. Any thread may call these. */
#pragma once

#include "gds/client/client.h"

/* Looks up an unqualified key in the segment. Returns -EEXIST if this process has overridden it,
 * -ENOKEY if no slot has it, and otherwise the result of pshm_get_value(). */
int pshm_look_up_peer(struct pshm_client *client, pmix_rank_t peer, const char *key,
                      unsigned scope_mask, struct pshm_value *stored);

pmix_status_t pshm_fetch_peer(struct pshm_client *client, const struct pshm_request *request,
                              struct pshm_kvs *kvs);

/* Appends the peer's values in the segment, except those that this process has overridden. */
pmix_status_t pshm_list_peer(struct pshm_client *client, pmix_rank_t peer, unsigned scope_mask,
                             struct pshm_kvs *kvs);

/* `rank` may be the client's own. */
bool pshm_is_overridden(const struct pshm_client *client, pmix_rank_t rank, const char *key);

/* The get's PMIX_DATA_SCOPE: after a reply from the server, libpmix fetches again without it. */
pmix_scope_t pshm_get_requested_scope(const struct pshm_request *request);
