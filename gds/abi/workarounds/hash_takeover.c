#include "gds/abi/workarounds/hash_takeover.h"

#include "gds/abi/layout.h"
#include "gds/abi/list.h"
#include "gds/common/component.h"

struct pshm_gds_module *pshm_hash_module;

static bool remove_active_hash(const void *own_module)
{
    void *list = pshm_libpmix.active_modules;

    for (void *active = nullptr; (active = pshm_list_get_next(list, active));) {
        /* It follows the module's priority. */
        struct pshm_gds_module *module =
            PSHM_MEMBER(active, pshm_layout.item_size + sizeof(void *), struct pshm_gds_module *);

        if (module != own_module && strcmp(module->name, PSHM_HASH_MODULE_NAME) == 0) {
            pshm_hash_module = module;
            pshm_list_remove(list, active);
            pshm_object_release(active);
            return true;
        }
    }
    return false;
}

pmix_status_t pshm_take_over_hash(const void *own_module, pmix_info_t info[], size_t info_count)
{
    void *module = nullptr;
    int priority;

    if (pshm_hash_module || remove_active_hash(own_module))
        return PMIX_SUCCESS;
    /* The "gds" parameter has excluded hash. */
    if (!pshm_libpmix.hash_component ||
        pshm_libpmix.hash_component->query(&module, &priority) != PMIX_SUCCESS || !module)
        return PMIX_ERR_NOT_AVAILABLE;
    pshm_hash_module = module;
    return pshm_hash_module->init(info, info_count);
}

void pshm_finalize_hash(void)
{
    if (pshm_hash_module)
        PSHM_TAKE(pshm_hash_module, nullptr)->finalize();
}
