/* A job's attach socket. */
#pragma once

#include "gds/server/job.h"
#include "shmem/attach/socket.h"

/* The address that the namespace has, or will have once it is registered. */
struct pshm_attach_address pshm_get_attach_address(struct pshm_server *server, const char *nspace);

bool pshm_job_open_listener(struct pshm_job *job);
void pshm_job_close_listener(struct pshm_job *job);
