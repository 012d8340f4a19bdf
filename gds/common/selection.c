#include "gds/common/selection.h"

#include <stdlib.h>
#include <string.h>

#include "gds/common/variables.h"
#include "shmem/util/log.h"

bool pshm_is_selection_enabled(void)
{
    return strcmp(getenv(PSHM_ENV_ENABLE) ?: "", "1") == 0;
}

void pshm_report_default_gds(const char *cause)
{
    /* Ranks inherit the variable from a server that did not load the component. */
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK") ?: getenv("SLURM_LOCALID");

    if (pshm_is_selection_enabled() && (!local_rank || strcmp(local_rank, "0") == 0))
        pshm_log_warning("using the default gds: %s", cause);
}

void pshm_disable_selection(const char *cause)
{
    pshm_report_default_gds(cause);
    if (pshm_is_selection_enabled() && strcmp(getenv(PSHM_ENV_GDS) ?: "", PSHM_GDS_ANY) == 0)
        unsetenv(PSHM_ENV_GDS);
    unsetenv(PSHM_ENV_ENABLE);
}
