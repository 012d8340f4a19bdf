/* The module's lock. It serializes calls into hash, which is not thread-safe, and guards all of the
 * server's state. It is recursive, because hash calls code that fetches. */
#pragma once

#include "shmem/util/cleanup.h"

/* Holds the lock until the end of the scope. */
#define PSHM_LOCKED() PSHM_CLEANUP(pshm_unlock) [[maybe_unused]] int locked_ = pshm_lock()

int pshm_lock(void);
void pshm_unlock(const int *unused);
/* For a forked child, in which the thread that held the lock does not exist. */
void pshm_reset_lock(void);
