/* The names by which a node is found. Each is in the segment's PSHM_HOSTS dictionary, for attached
 * clients and the server, and in the node's PMIX_HOSTNAME or PMIX_HOSTNAME_ALIASES, from which a
 * client on the socket indexes it. PMIX_HOSTNAME is always the name in PMIX_NODE_MAP. A name that
 * two nodes have finds the node that had it first. */
#pragma once

#include "gds/server/job.h"

/* Call it first, once for each node. Rewrites `name` in place as hash would. Fails if
 * another node has that name. */
bool pshm_node_set_map_name(struct pshm_job *job, uint32_t node, char *name);

/* Adds `name` and, if it is fully qualified, its short form. */
bool pshm_node_add_name(struct pshm_job *job, uint32_t node, const char *name);

/* Adds a comma-separated PMIX_HOSTNAME_ALIASES of the host's. */
bool pshm_node_add_aliases(struct pshm_job *job, uint32_t node, const char *alias_list);

/* Makes `local_node` the server's node, and adds the server's host names to it. If one is that
 * node's map name followed by a domain, every node with an unqualified map name also gets its name
 * in that domain. */
bool pshm_node_add_server_names(struct pshm_job *job, uint32_t local_node);
