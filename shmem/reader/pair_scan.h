/* Enumerating the PMI pairs while the writer runs, in linear time and without a copy of the index.
 */
#pragma once

#include "shmem/reader/mapping.h"

/* Both strings are private copies, valid during the call. */
typedef void pshm_pair_callback_fn(void *context, const char *key, const char *value);

/* Visits each key that exists at the start exactly once, and each key added later at most once, in
 * no particular order. Returns 0, -EBADMSG, -ENOMEM, or the errno of a failed mapping. */
[[nodiscard]] int pshm_scan_pairs(struct pshm_mapping *mapping, pshm_pair_callback_fn *callback,
                                  void *context);
