/* The requests that put and get: pairs, attributes and published names. Each replies, or waits. */
#pragma once

#include "pmi/server/state.h"

typedef void pshm_pmi_handler_fn(struct pshm_pmi_connection *connection,
                                 const struct pshm_pmi_message *request);

pshm_pmi_handler_fn pshm_pmi_put_pair, pshm_pmi_get_pair;
pshm_pmi_handler_fn pshm_pmi_get_job_attribute;
pshm_pmi_handler_fn pshm_pmi_put_node_attribute, pshm_pmi_get_node_attribute;
pshm_pmi_handler_fn pshm_pmi_publish_name, pshm_pmi_unpublish_name, pshm_pmi_look_up_name;

/* Returns the field `name` if it is a valid value. Otherwise replies with an error. */
const char *pshm_pmi_read_value(struct pshm_pmi_connection *connection,
                                const struct pshm_pmi_message *request, const char *name);

enum pshm_pmi_unsupported {
    PSHM_PMI_UNSUPPORTED_SPAWN,
    PSHM_PMI_UNSUPPORTED_REMOTE_NAME
};

/* Replies with an error, and logs once for each kind of request that it needs Slurm's mpi/pmi2. */
void pshm_pmi_reject_unsupported(struct pshm_pmi_connection *connection,
                                 enum pshm_pmi_unsupported kind);
