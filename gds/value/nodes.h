/* Requests in the node realm. The segment serves the nodes of the job's map, and hash any other. */
#pragma once

#include "gds/value/fetch.h"

/* The name of the server's node in the PSHM_HOSTS dictionary. The server's host name cannot be
 * used, because it may be the map name of another node. */
#define PSHM_LOCAL_NODE_NAME ""

/* These return an index into the node map, or PSHM_NO_NODE. */
uint32_t pshm_find_node_by_name(struct pshm_mapping *mapping, const char *name);
uint32_t pshm_get_local_node(struct pshm_mapping *mapping);
/* For a PMIX_NODE_INFO_ARRAY: by its host name or aliases, or else by its id. */
uint32_t pshm_find_node_by_array(struct pshm_mapping *mapping, const pmix_value_t *value);

/* For a request that names no rank. */
pmix_status_t pshm_fetch_node(const struct pshm_segment *segment,
                              const struct pshm_request *request, struct pshm_kvs *kvs);

/* Removes the PMIX_NODE_INFO_ARRAY of each node that the segment serves. */
void pshm_remove_node_arrays(struct pshm_mapping *mapping, struct pshm_kvs *kvs);
/* Removes them, and appends the segment's. */
pmix_status_t pshm_replace_node_arrays(const struct pshm_segment *segment, struct pshm_kvs *kvs);
