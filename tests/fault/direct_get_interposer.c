/* A profiling tool's PMIx_Get(): counts each call and forwards it. */
#include "tests/fault/direct_get.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdatomic.h>

static atomic_uint call_count;

unsigned get_interposed_count(void)
{
    return call_count;
}

EXPORT pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                              size_t ninfo, pmix_value_t **val)
{
    typeof(PMIx_Get) *next_get = dlsym(RTLD_NEXT, "PMIx_Get");

    call_count++;
    return next_get(proc, key, info, ninfo, val);
}
