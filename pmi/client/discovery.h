/* Finding the PMI server of this process from its environment. Nothing here writes to an inherited
 * descriptor. */
#pragma once

#include "pmi/client/channel.h"
#include "shmem/reader/mapping.h"

enum pshm_server_kind {
    PSHM_SERVER_NONE,
    PSHM_SERVER_NATIVE, /* the PMI service of pmix-shm */
    PSHM_SERVER_SLURM,  /* mpi/pmi2; only its job id distinguishes it from the next */
    PSHM_SERVER_FOREIGN
};

struct pshm_pmi_server {
    enum pshm_server_kind kind;
    struct pshm_channel channel;
    struct pshm_mapping *mapping; /* NULL if gets use the wire; never unmapped by a finalize */
};

/* Returns false, and logs the cause, if there is a server that cannot be reached. Not thread-safe.
 */
bool pshm_find_pmi_server(struct pshm_pmi_server *server);

/* For a process that has no server: logs what to set if it is one of a running job's tasks. */
void pshm_report_missing_server(void);

/* A non-negative decimal number, or -1. Accepts NULL. */
int pshm_parse_index(const char *text);
