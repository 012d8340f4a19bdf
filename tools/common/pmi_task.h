/* Giving a task its connection to the PMI service. */
#pragma once

#include "shmem/util/error.h"
#include "tools/common/environment.h"

/* Call it in the task's process, as its user, after PMIx_server_setup_fork() and before exec. It
 * connects to the attach socket, leaves that descriptor open, and sets PMI_FD and its companions.
 */
bool pshm_connect_pmi_task(const struct pshm_environment *environment, struct pshm_error *error);

/* Removes the variables that a task inherits from an enclosing step with the service. Call it
 * before the environment has the inner step's PMIX_NAMESPACE. */
void pshm_clear_pmi_variables(const struct pshm_environment *environment);
