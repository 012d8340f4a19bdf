/* One simulated node's PMIx server, in the calling process, and the launch of its ranks. */
#pragma once

#include "tests/support/job_info.h"

#include <pmix_server.h>
#include <sys/types.h>

/* How a rank is started. Under a server without the component all are stock clients. */
enum mode {
    MODE_ATTACHED,
    MODE_FAST,       /* attached, with the fast-get library */
    MODE_REFUSED,    /* has the component, but cannot connect to the attach socket */
    MODE_ABSENT,     /* lacks the component */
    MODE_HASH,       /* has the component and PMIX_MCA_gds=hash */
    MODE_DIRECT_OFF, /* attached, with gds_shmem_direct_get=off */
};
extern const char *const mode_names[];

struct server_config {
    uint32_t node;
    const char *hostname;   /* NULL for the node's name */
    const char *tmpdir;     /* must exist */
    const char *gds;        /* PMIX_MCA_gds; NULL for libpmix's default */
    const char *components; /* an additional directory of components, or NULL */
    bool share_topology;
    bool accept_tools;
};

/* The directory of the installed product, from $PMIX_SHM_LIBDIR. */
const char *get_product_directory(void);
/* Its subdirectory that contains the component. */
const char *get_component_directory(void);

void server_start(const struct server_config *config, pmix_server_module_t *upcalls);
/* Registers the job and its local ranks. */
pmix_status_t server_register(const struct job *job, uint32_t node, const struct infos *infos);
void server_deregister(const struct job *job);
/* Starts a rank in the caller's environment. */
pid_t server_launch(const struct job *job, pmix_rank_t rank, enum mode mode, char *const *argv);
/* The component's counters for the job, for free(); NULL on a server without the component. */
char *server_get_counters(const struct job *job);

/* Creates a private directory under $TMPDIR. Returns its path, for free(). */
char *create_temp_directory(void);
/* Removes `directory` recursively. */
void remove_temp_directory(const char *directory);
