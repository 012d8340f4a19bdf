/* What a client stores goes to its hash, except for copies of what the segment has. */
#pragma once

#include "gds/client/client.h"

/* Call both under the lock, and this one after hash has stored `kv`. */
pmix_status_t pshm_client_record_store(struct pshm_client *client, const pmix_proc_t *proc,
                                       pmix_scope_t scope, const struct pshm_kv *kv);
/* Packs into `filtered` what hash is to keep of a get's reply, or returns false for all of it. */
bool pshm_client_filter_reply(struct pshm_client *client, const struct pshm_buffer *reply,
                              struct pshm_buffer *filtered);
