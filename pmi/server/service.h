/* The PMI-1 and PMI-2 service of one job on one node.
 *
 * It runs on one thread, which is that of its event base and of the segment's writer, and never
 * blocks on a client. The pairs go into the job's segment. The host carries them between nodes. */
#pragma once

#include "pmi/server/host.h"

/* Returns NULL, and describes the cause in the configuration's error, on failure. */
struct pshm_pmi_service *pshm_pmi_service_create(const struct pshm_pmi_config *config);
/* Accepts NULL. Closes every connection. */
void pshm_pmi_service_destroy(struct pshm_pmi_service *service);

/* Serves `rank` on a duplicate of `fd`. The first connection of a rank must be from its task, whose
 * exit tells the service that the rank will enter no barrier. Returns false if the rank is not
 * local, has too many connections, or resources are short. */
bool pshm_pmi_add_connection(struct pshm_pmi_service *service, int fd, uint32_t rank, pid_t pid);
