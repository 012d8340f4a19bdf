/* Storing what a collecting fence has gathered from other nodes. */
#pragma once

#include "gds/libpmix/modex.h"
#include "gds/server/job.h"

/* Each rank is one transaction. */
bool pshm_server_has_shared_job(const struct pshm_server *server);
pmix_status_t pshm_server_store_modex(struct pshm_server *server, struct pshm_modex *modex);
