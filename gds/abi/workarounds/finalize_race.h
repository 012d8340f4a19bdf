/* Upstream: PMIx_Finalize(). Affected: every libpmix, and 7.0 in a second way.
 *
 * It unloads components without waiting for gets on other threads, so the client pins itself.
 * In 7.0, such a get also dereferences this process's peer and its server's, which PMIx_Finalize()
 * releases and clears. One more reference keeps each pointer valid. It is never released, because a
 * peer's events do not outlive their base. */
#pragma once

#include <dlfcn.h>

#include "gds/abi/layout.h"
#include "gds/abi/process.h"

/* Call it once for each PMIx_Init() of a client. */
static inline void pshm_prepare_for_late_gets(void)
{
    Dl_info client;

    if (dladdr((void *)pshm_prepare_for_late_gets, &client))
        (void)dlopen(client.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (pshm_is_since(7, 0, 0)) {
        pshm_object_retain(pshm_get_own_peer());
        pshm_object_retain(pshm_get_server_peer());
    }
}
