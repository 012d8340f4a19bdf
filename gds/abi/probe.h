/* Filling pshm_layout. */
#pragma once

#include "shmem/util/error.h"

/* Learns the layout from libpmix's class descriptors and live objects, and checks it against the
 * version. Call it after pshm_libpmix_open() has succeeded, and only if pshm_get_own_peer() is not
 * NULL. Returns false if anything is not as expected. */
bool pshm_learn_layout(struct pshm_error *error);
