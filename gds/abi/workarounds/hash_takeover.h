/* Upstream: pmix_gds_base_select() and the PMIX_GDS_* macros. Affected: every libpmix.
 *
 * Several macros call every active module, on any thread, and hash is not thread-safe. So hash is
 * removed from the list of active modules, and is reached only through ours, under the lock.
 *
 * Our module also takes hash's name, except in a client's connection request: libpmix 5.0 sends no
 * refresh for a module of another name, and a stock server that is given the name must reply in
 * hash's format. */
#pragma once

#include "gds/abi/module.h"

#define PSHM_HASH_MODULE_NAME "hash"

/* Set from pshm_take_over_hash() to pshm_finalize_hash(). Use it under the lock. */
extern struct pshm_gds_module *pshm_hash_module;

/* Fails if hash is a separate object, as before libpmix 4.2, that libpmix has not selected yet.
 * Does nothing if it has succeeded before. */
pmix_status_t pshm_take_over_hash(const void *own_module, pmix_info_t info[], size_t info_count);
void pshm_finalize_hash(void);
