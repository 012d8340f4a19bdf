/* The calls into hash that only a server makes. Each function takes the module's lock. */
#pragma once

#include "gds/abi/hash.h"

/* `value` may be NULL if `scope` deletes. */
pmix_status_t pshm_hash_store(const pmix_proc_t *proc, pmix_scope_t scope, const char *key,
                              const pmix_value_t *value);
pmix_status_t pshm_hash_cache_job_info(struct pmix_namespace_t *nspace, pmix_info_t info[],
                                       size_t info_count);
pmix_status_t pshm_hash_register_job_info(struct pmix_peer_t *peer, struct pshm_buffer *reply);
