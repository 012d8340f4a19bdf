/* A client's side of the handshake. */
#pragma once

#include "gds/client/client.h"

/* Tries to map the segment, and returns the module list for the connection request. Call it under
 * the lock, on the thread that is in PMIx_Init(). */
const char *pshm_client_connect(struct pshm_client *client);
/* Call it under the lock. The job info of the client's own job completes the handshake. */
pmix_status_t pshm_client_store_job_info(struct pshm_client *client, const char *nspace,
                                         struct pshm_buffer *job_info);
/* Call it on the thread that is in PMIx_Finalize(). */
void pshm_client_disconnect(struct pshm_client *client);
