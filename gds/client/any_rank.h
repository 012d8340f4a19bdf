/* Fetching a key at PMIX_RANK_UNDEF. */
#pragma once

#include "gds/client/client.h"

/* The value of the lowest rank that has the key. Any thread may call it. */
pmix_status_t pshm_fetch_any_rank(struct pshm_client *client, const struct pshm_request *request,
                                  struct pshm_kvs *kvs);
