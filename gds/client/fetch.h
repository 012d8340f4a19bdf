/* The client's fetch operation. */
#pragma once

#include "gds/client/client.h"

/* A hit in the segment takes no lock. If the segment cannot be read, the fetch misses and libpmix
 * sends the get to the server. */
pmix_status_t pshm_client_fetch(struct pshm_client *client, const struct pshm_request *request,
                                struct pshm_kvs *kvs);
