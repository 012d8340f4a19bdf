/* Direct gets: PMIx_Get() served on the caller's thread, without libpmix. Calls arrive through the
 * process's rebound references to PMIx_Get, and through the preloaded fast-get library. */
#pragma once

#include "gds/client/client.h"

/* Both take the dynamic linker's lock, which the thread in PMIx_Init() or PMIx_Finalize() may hold.
 * So they must not be called on the progress thread. */
void pshm_start_direct_gets(struct pshm_client *client);
void pshm_stop_direct_gets(void);
