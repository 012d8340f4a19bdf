#include "gds/abi/workarounds/get_leak.h"

#include "gds/abi/kvs.h"
#include "gds/abi/process.h"
#include "gds/abi/request.h"

/* libpmix's callback of every blocking get. Only the progress thread uses it. */
static pmix_value_cbfunc_t complete_get;

/* 5.0.11 and 6.1 complete a qualified get with a pointer into the array that hash returned. */
static bool is_value_borrowed(void *get)
{
    const struct pshm_kvs *kvs = pshm_record_get_kvs(get);

    return pshm_record_get_caller(get)->key && pshm_kvs_get_count(kvs) == 1 &&
           pshm_is_key(pshm_kvs_get_next(kvs, nullptr)->key, PMIX_QUALIFIED_VALUE);
}

/* PMIx_Get() takes PMIX_OPERATION_SUCCEEDED for success, and its callback then copies nothing. */
static void keep_value(pmix_status_t status, pmix_value_t *value, void *get)
{
    if (status == PMIX_SUCCESS && !is_value_borrowed(get)) {
        pshm_record_get_caller(get)->value = value;
        status = PMIX_OPERATION_SUCCEEDED;
    }
    complete_get(status, value, get);
}

/* The record whose event the progress thread is running, or NULL. */
static void *find_running_get(void)
{
    if (!pshm_libpmix.get_running_event || !pshm_libpmix.get_event_argument)
        return nullptr;

    char *event = pshm_libpmix.get_running_event(pshm_get_event_base());
    char *record = event ? pshm_libpmix.get_event_argument(event) : nullptr;
    return record && (uintptr_t)record + pshm_layout.item_size == (uintptr_t)event &&
                   pshm_object_get_class(record) == pshm_libpmix.request_class
               ? record
               : nullptr;
}

void pshm_stop_get_leak(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    void *get = pshm_find_record(kvs);

    if (!pshm_is_since(5, 0, 0) || pshm_is_since(7, 0, 0))
        return;
    /* libpmix serves a rank's PMIX_HOSTNAME, PMIX_NODEID or PMIX_APPNUM from a secondary fetch. The
     * get itself is then the running event. */
    if (!pshm_record_has_directives(get) && request->key && request->info_count == 1 &&
        pshm_is_key(request->info->key, PMIX_OPTIONAL)) {
        get = find_running_get();
        if (!get || pshm_record_get_caller(get)->proc != request->proc)
            return;
    }

    struct pshm_caller *caller = pshm_record_get_caller(get);
    if (pshm_record_has_directives(get) && caller->context == get && !pshm_record_is_checked(get) &&
        caller->callback != keep_value)
        complete_get = PSHM_TAKE(caller->callback, keep_value);
}
