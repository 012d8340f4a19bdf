/* Writing the key-value pairs of PMI-1 and PMI-2. They are in no transaction: readers see each at
 * once. Failures are reported as in writer.h. */
#pragma once

#include "shmem/writer/writer.h"

/* Adds an empty set of pairs, unless the segment has one. */
int pshm_writer_create_pairs(struct pshm_writer *writer, struct pshm_pairs **pairs);
/* Makes room in the index for `count` more keys, so that it grows once. */
int pshm_writer_reserve_pairs(struct pshm_writer *writer, uint64_t count);
/* Adds a pair, or replaces its value. Neither string needs a terminator, nor may contain one. */
int pshm_writer_put_pair(struct pshm_writer *writer, const struct pshm_hashed_string *key,
                         const char *value, uint32_t value_length);
