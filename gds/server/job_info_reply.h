/* The job info that a client receives when it connects. It starts from hash's reply for the data
 * that hash has. A client on the socket also receives the segment's nodes and ranks, in hash's
 * format. An attached client receives only small values and its own job data. */
#pragma once

#include "gds/server/job.h"

/* Always succeeds: a client would take libpmix's error reply for job info, and crash. After a
 * failure the reply is empty, which fails the client's PMIx_Init(). */
pmix_status_t pshm_server_pack_job_info(struct pshm_server *server, struct pmix_peer_t *peer,
                                        struct pshm_buffer *reply);
