#include "gds/common/handshake.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PREFIX PSHM_ADVERTISED_MODULES ",shmem="

struct pshm_handshake_string pshm_handshake_format(const struct pshm_handshake *handshake)
{
    struct pshm_handshake_string modules;

    (void)snprintf(modules.text, sizeof(modules.text),
                   PREFIX "%" PRIx64 ":%" PRIx32 ":%" PRIx32 ":%" PRIx64, handshake->job,
                   handshake->rank, handshake->access_mode, handshake->segment);
    return modules;
}

bool pshm_handshake_parse(const char *modules, struct pshm_handshake *handshake)
{
    // NOLINTNEXTLINE(*-number-conversion,cert-err34-c): the widths keep each number in range
    return sscanf(modules, PREFIX "%16" SCNx64 ":%8" SCNx32 ":%8" SCNx32 ":%16" SCNx64,
                  &handshake->job, &handshake->rank, &handshake->access_mode,
                  &handshake->segment) == 4;
}

bool pshm_is_store_advertised(const char *modules)
{
    return pshm_gds_list_includes(modules, PSHM_MODULE_NAME) ||
           (modules && strcmp(modules, PSHM_PORTABLE_ADVERTISED_MODULES) == 0);
}
