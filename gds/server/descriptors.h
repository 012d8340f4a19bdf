/* A segment costs the host three descriptors, and hash costs it none. So they are acquired only
 * while the host has enough, and released before it runs out. A job that has released them keeps
 * its attached clients; later clients use the socket, and so does data for which the segment would
 * have to grow. */
#pragma once

#include "gds/server/job.h"

/* Call it before the job's segment is created. */
bool pshm_reserve_descriptors(struct pshm_job *job);

/* Call it when a client of `job`, which may be NULL, has connected. */
void pshm_reclaim_descriptors(const struct pshm_server *server, struct pshm_job *job);
