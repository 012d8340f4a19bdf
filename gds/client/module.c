#include "gds/client/module.h"

#include <stdcountof.h>

#include "gds/abi/buffer.h"
#include "gds/abi/library.h"
#include "gds/abi/lock.h"
#include "gds/abi/workarounds/connect_fetch.h"
#include "gds/abi/workarounds/early_fetch.h"
#include "gds/abi/workarounds/finalize_race.h"
#include "gds/abi/workarounds/hash_takeover.h"
#include "gds/client/connection.h"
#include "gds/client/fetch.h"
#include "gds/client/store.h"

/* Every slot but fetch() has at most four parameters, all integers or pointers, which Linux's ABIs
 * pass in registers. So one signature serves to pass on any of them. */
typedef pmix_status_t slot_fn(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

constexpr int MAX_SLOT_COUNT = 25;

/* libpmix passes its slots no context. */
static struct {
    union {
        struct pshm_gds_module named;
        slot_fn *slots[MAX_SLOT_COUNT];
    } module;
    struct pshm_client client;
    _Atomic bool is_active;
} state;

/* Including the name and the flag that start the module. */
static int get_slot_count(void)
{
    if (pshm_is_since(7, 0, 0))
        return MAX_SLOT_COUNT;
    if (pshm_is_since(4, 2, 3))
        return pshm_libpmix.version == PSHM_VERSION(4, 2, 3) ? 20 : 19;
    return pshm_is_since(4, 1, 3) ? 17 : 16;
}

/* Of accept_kvs_resp(). libpmix 7.0 has inserted del_key() before it. */
static int get_reply_slot(void)
{
    return pshm_is_since(7, 0, 0) ? 16 : 15;
}

static pmix_status_t call_hash(int slot, uintptr_t first, uintptr_t second, uintptr_t third,
                               uintptr_t fourth)
{
    PSHM_LOCKED();
    slot_fn *function = pshm_hash_module ? ((slot_fn **)pshm_hash_module)[slot] : nullptr;

    return function ? function(first, second, third, fourth) : PMIX_SUCCESS;
}

/* These only call hash. Every slot is filled, because some of libpmix's macros call a NULL one. */
#define FOR_EACH_FORWARDED_SLOT(X) \
    X(5)                           \
    X(6) X(9) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24)
#define DEFINE_FORWARDER(slot)                                                              \
    static pmix_status_t forward_##slot(uintptr_t first, uintptr_t second, uintptr_t third, \
                                        uintptr_t fourth)                                   \
    {                                                                                       \
        return call_hash(slot, first, second, third, fourth);                               \
    }
#define LIST_FORWARDER(slot) [slot] = forward_##slot,

FOR_EACH_FORWARDED_SLOT(DEFINE_FORWARDER)

static pmix_status_t init(pmix_info_t info[], size_t info_count)
{
    PSHM_LOCKED();

    /* If libpmix selects hash later, assign_module() takes it over. */
    (void)pshm_take_over_hash(&state.module, info, info_count);
    state.is_active = true;
    return PMIX_SUCCESS;
}

static void finalize(void)
{
    pshm_client_disconnect(&state.client);

    PSHM_LOCKED();
    pshm_finalize_hash();
    state.is_active = false;
}

static pmix_status_t assign_module(pmix_info_t *, size_t, int *priority)
{
    PSHM_LOCKED();
    pmix_status_t status = pshm_take_over_hash(&state.module, nullptr, 0);

    if (status != PMIX_SUCCESS)
        return status;
    if (state.client.state == PSHM_CLIENT_NEW) {
        pshm_prepare_for_late_gets();
        state.module.named.name = pshm_client_connect(&state.client);
    }
    *priority = PSHM_MODULE_PRIORITY;
    return PMIX_SUCCESS;
}

static pmix_status_t store_job_info(const char *nspace, struct pshm_buffer *job_info)
{
    PSHM_LOCKED();

    state.module.named.name = PSHM_HASH_MODULE_NAME;
    return pshm_client_store_job_info(&state.client, nspace, job_info);
}

static pmix_status_t store(const pmix_proc_t *proc, pmix_scope_t scope, void *kval)
{
    PSHM_LOCKED();
    const struct pshm_kv *kv = pshm_kval_get_kv(kval);
    pmix_status_t status =
        kv->key ? pshm_hash_module->store(proc, scope, kval) : PMIX_ERR_BAD_PARAM;

    return status == PMIX_SUCCESS ? pshm_client_record_store(&state.client, proc, scope, kv)
                                  : status;
}

static pmix_status_t fetch(const struct pshm_request *request, struct pshm_kvs *kvs)
{
    struct pshm_request annotated = *request;

    if (pshm_is_early_fetch(request, kvs))
        return PMIX_ERR_NOT_FOUND;
    annotated.needs_one_rank = pshm_is_connect_fetch(request, kvs);
    return pshm_client_fetch(&state.client, &annotated, kvs);
}

/* `job_values` is passed only by libpmix 7.0. */
static pmix_status_t accept_reply(uintptr_t reply, uintptr_t job_values, uintptr_t, uintptr_t)
{
    PSHM_LOCKED();
    PSHM_AUTO_BUFFER struct pshm_buffer filtered = {};

    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (pshm_client_filter_reply(&state.client, (struct pshm_buffer *)reply, &filtered))
        reply = (uintptr_t)&filtered;
    return call_hash(get_reply_slot(), reply, job_values, 0, 0);
}

void *pshm_create_client_module(const struct pshm_parameter_strings *parameters)
{
    static slot_fn *const forwarders[MAX_SLOT_COUNT] = {FOR_EACH_FORWARDED_SLOT(LIST_FORWARDER)};
    struct pshm_gds_module *module = &state.module.named;

    for (int slot = 0; slot < get_slot_count(); slot++)
        if (forwarders[slot])
            state.module.slots[slot] = slot == get_reply_slot() ? accept_reply : forwarders[slot];
    module->name = PSHM_HASH_MODULE_NAME;
    /* These versions then call fetch() on the thread that calls PMIx_Get(). */
    module->is_thread_safe = pshm_is_since(7, 0, 0) || !pshm_is_since(5, 0, 0);
    module->init = init;
    module->finalize = finalize;
    module->assign_module = assign_module;
    module->store_job_info = store_job_info;
    module->store = store;
    module->fetch = pshm_make_fetch_slot(fetch);
    state.client.parameters = parameters;
    return module;
}

bool pshm_is_client_module_active(void)
{
    return state.is_active;
}
