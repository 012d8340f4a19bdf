/* The slot and scope filters of `get` and `dump`. The parsers exit on a usage error. */
#pragma once

#include "tools/inspect/job.h"

struct pshm_slot_range {
    uint32_t first;
    uint32_t last;
    uint32_t step;
};

struct pshm_slot_ranges {
    struct pshm_slot_range *ranges; /* the caller's to free */
    size_t count;
    size_t capacity;
};

/* Parses a list such as "0-3,8,16-64:16,node:n1,nodes,job,pmi". NULL selects every slot, and the
 * PMI pairs. */
struct pshm_slot_ranges pshm_parse_slots(struct pshm_inspected_job *job, const char *list);

/* Parses a scope's name into a mask of enum pshm_scope. NULL selects every scope. */
unsigned pshm_parse_scope(const char *scope);

/* The inverse of pshm_parse_scope(). */
const char *pshm_get_scope_name(unsigned scope_mask);
