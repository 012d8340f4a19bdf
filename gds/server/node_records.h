/* Writing the nodes' records. */
#pragma once

#include "gds/server/job.h"
#include "gds/server/job_info.h"

/* Sets each rank's location, and gives each node its names and what follows from the maps. Fails
 * for maps that hash would accept but that are inconsistent. */
bool pshm_write_nodes(struct pshm_job *job, const struct pshm_job_info *parsed);

/* Adds the host's node data, which hash has grouped by node by now. */
bool pshm_import_nodes(struct pshm_job *job);

/* If the job info did not show which node the server runs on, it is that of `client_rank`, which
 * has connected. Adds the server's host names to it, and the values that hash has under them. */
bool pshm_identify_local_node(struct pshm_job *job, pmix_rank_t client_rank);

/* These two leave the job's transaction open. The first adds a later PMIX_NODE_INFO_ARRAY, if it is
 * about one of the job's nodes. */
bool pshm_update_node(struct pshm_job *job, const pmix_value_t *array);
bool pshm_set_node_value(struct pshm_job *job, uint32_t node, const pmix_info_t *info);
