/* pmix_gds_base_module_t, the table of slots through which libpmix calls a gds module. */
#pragma once

#include "gds/abi/types.h"

/* These members start it in every known release. The rest depend on the version. */
struct pshm_gds_module {
    const char *name;
    bool is_thread_safe;
    pmix_status_t (*init)(pmix_info_t info[], size_t info_count);
    void (*finalize)(void);
    pmix_status_t (*assign_module)(pmix_info_t *info, size_t info_count, int *priority);
    void *cache_job_info;
    void *register_job_info;
    pmix_status_t (*store_job_info)(const char *nspace, struct pshm_buffer *job_info);
    pmix_status_t (*store)(const pmix_proc_t *proc, pmix_scope_t scope, void *kval);
    void *store_modex;
    void *fetch;
};

/* Higher than that of every stock module, even one that is requested by name. */
constexpr int PSHM_MODULE_PRIORITY = 200;

typedef pmix_status_t pshm_fetch_fn(const struct pshm_request *request, struct pshm_kvs *kvs);

/* Returns a fetch slot with this libpmix's signature that calls `fetch`. There is one at a time. */
void *pshm_make_fetch_slot(pshm_fetch_fn *fetch);
/* Calls another module's fetch slot. */
pmix_status_t pshm_call_fetch_slot(void *slot, const struct pshm_request *request,
                                   struct pshm_kvs *kvs);
