/* The server's fetches: for its host, for clients on the socket, and for what it sends to other
 * nodes. Each gives what hash would if it had all the data, and reads only what has been committed.
 */
#pragma once

#include "gds/server/job.h"

/* If memory stays short, the pending gets or the fence that the fetch was for fail too. */
pmix_status_t pshm_server_fetch(struct pshm_server *server, const struct pshm_request *request,
                                struct pshm_kvs *kvs);

/* Initializes server->fail_requests_event. */
void pshm_init_failure_event(struct pshm_server *server);
