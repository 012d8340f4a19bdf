/* Synthesizes the modex data of the other nodes. The caller must have started a PMIx server. */
#pragma once

#include "perf/workload.h"

/* Whether a fence carries only the changes since the previous fence. */
#define FENCES_CARRY_DELTAS (PMIX_VERSION_MAJOR >= 7)

/* One node's contribution to a collecting fence, which `ranks` entered in that order. For free().
 * `repeated` means that no rank has put a value since the previous fence. */
pmix_byte_object_t create_node_blob(const struct workload *workload, const char *nspace,
                                    const pmix_rank_t *ranks, uint32_t count, bool repeated);
/* The reply to a direct-modex request for `rank`. For free(). */
pmix_byte_object_t create_rank_blob(const struct workload *workload, pmix_rank_t rank);
