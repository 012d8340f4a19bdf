/* The gds module that a client's libpmix calls, whichever known release that is. */
#pragma once

#include "gds/common/parameters.h"

/* Returns the process's one pmix_gds_base_module_t. pshm_learn_layout() must have succeeded.
 * `parameters` must stay valid until PMIx_Finalize(). */
void *pshm_create_client_module(const struct pshm_parameter_strings *parameters);

/* True from the module's init() to its finalize(). */
bool pshm_is_client_module_active(void);
