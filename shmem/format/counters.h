/* String forms of the counters and of enum pshm_access_mode. */
#pragma once

#include "shmem/format/format.h"

struct pshm_summary {
    char text[512];
};

/* The released name of `mode`, such as "attached"; "unknown" for a mode of a later release. */
const char *pshm_get_access_mode_name(unsigned mode);

/* Why a client in access mode `mode` gets its data over the PMIx socket. */
const char *pshm_get_fallback_reason(unsigned mode);

uint64_t pshm_count_fallbacks(const struct pshm_counters *counters);

/* The attached, fallback, socket get and byte counters as space-separated NAME=N pairs, then each
 * fallback reason and the invalidated slot count, if nonzero. */
struct pshm_summary pshm_format_counters(const struct pshm_counters *counters);

/* Appends the counters of PMI, if a rank has used it. `pairs` may be NULL. */
void pshm_append_pmi_counters(struct pshm_summary *summary, const struct pshm_pairs *pairs);
