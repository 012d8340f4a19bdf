/* The access mode that a client reports in its connection request. */
#pragma once

#include "gds/server/job.h"
#include "shmem/attach/socket.h"

/* A client whose handshake cannot be recorded gets its data over the socket. */
void pshm_server_parse_handshake(struct pshm_server *server, const char *modules);

/* Ignores a report that is invalid. */
void pshm_record_fallback_report(struct pshm_job *job, const struct pshm_attach_request *report);

/* Removes the client's handshake, or else its rank's fallback report, from the job. Returns the
 * client's access mode. */
enum pshm_access_mode pshm_consume_handshake(struct pshm_job *job,
                                             const struct pshm_peer_info *client);
