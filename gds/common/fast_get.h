/* The ABI between the fast-get library and the client. It needs no PMIx header. */
#pragma once

#include <stddef.h>

/* Not a status of PMIx, which are 0 or negative. */
constexpr int PSHM_FAST_GET_UNSERVED = 1;

/* Has PMIx_Get's parameters and result. PSHM_FAST_GET_UNSERVED passes the call to libpmix. */
typedef int pshm_fast_lookup_fn(const void *proc, const char *key, const void *info,
                                size_t info_count, void *value);

/* Registers `lookup`; NULL unregisters it. The suffix is the ABI version. */
void pshm_fast_get_register_2(pshm_fast_lookup_fn *lookup);

#define PSHM_FAST_GET_REGISTER_SYMBOL "pshm_fast_get_register_2"
