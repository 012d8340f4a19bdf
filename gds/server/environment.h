/* The variables that a server gives its clients. */
#pragma once

#include "gds/abi/types.h"

/* Changes nothing but `environment`: slurmstepd calls it in a forked child. */
pmix_status_t pshm_set_client_environment(const char *socket_name, char ***environment);
