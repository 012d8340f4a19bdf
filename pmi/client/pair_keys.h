/* Listing the keys of the segment's pairs. */
#pragma once

#include "shmem/reader/mapping.h"

/* Copies the next key, or "" after the last, and advances *index, which starts at 0. A barrier may
 * change the order. Returns 0, -EBADMSG, or the errno of a failed mapping. */
int pshm_get_next_pair_key(struct pshm_mapping *mapping, uint64_t *index, char *key,
                           size_t capacity);
