/* pmix_shm_fast_get.so: a PMIx_Get that is preloaded in front of libpmix's, and tries a direct get
 * first. It reaches callers that the client cannot rebind: objects that are loaded after
 * PMIx_Init(), and pointers from dlsym(). It does nothing until a client registers. */
#include "gds/common/fast_get.h"

#include <dlfcn.h>
#include <stdatomic.h>

#define EXPORT [[gnu::visibility("default")]]

constexpr int PMIX_ERR_INIT = -31;

typedef int get_fn(const void *proc, const char *key, const void *info, size_t info_count,
                   void *value);

EXPORT get_fn PMIx_Get;

static struct {
    pshm_fast_lookup_fn *_Atomic lookup;
    /* Cached only while `lookup` is set: libpmix may be unloaded at any other time. */
    get_fn *_Atomic next_get;
} state;

EXPORT void pshm_fast_get_register_2(pshm_fast_lookup_fn *lookup)
{
    state.lookup = lookup;
    state.next_get = nullptr;
}

/* RTLD_NEXT skips a libpmix opened with RTLD_LOCAL, so the caller's dependencies are searched too.
 */
static get_fn *find_next_get(const void *caller)
{
    get_fn *next_get = dlsym(RTLD_NEXT, "PMIx_Get");
    Dl_info object;

    if (next_get || !dladdr(caller, &object))
        return next_get;

    void *handle = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return nullptr;
    next_get = dlsym(handle, "PMIx_Get");
    dlclose(handle);
    return next_get == PMIx_Get ? nullptr : next_get;
}

int PMIx_Get(const void *proc, const char *key, const void *info, size_t info_count, void *value)
{
    pshm_fast_lookup_fn *lookup = state.lookup;
    int status = lookup ? lookup(proc, key, info, info_count, value) : PSHM_FAST_GET_UNSERVED;

    if (status != PSHM_FAST_GET_UNSERVED)
        return status;

    get_fn *next_get = lookup ? state.next_get : nullptr;
    if (!next_get) {
        next_get = find_next_get(__builtin_return_address(0));
        state.next_get = lookup ? next_get : nullptr;
    }
    return next_get ? next_get(proc, key, info, info_count, value) : PMIX_ERR_INIT;
}
