#include "tools/common/pmi_task.h"

#include <fcntl.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

#include "gds/common/variables.h"
#include "shmem/attach/socket.h"
#include "shmem/reader/mapping.h"
#include "shmem/util/cleanup.h"

/* The server may be storing a job map of a million ranks. */
constexpr unsigned CONNECT_TIMEOUT_MS = 60000;

/* MPICH refuses to choose between PMI and PMIx when it finds the variables of both. */
#define MPICH_VERSION_VARIABLE "MPIR_CVAR_PMI_VERSION"

static bool set_number(const struct pshm_environment *environment, const char *name,
                       unsigned number)
{
    char text[16];

    (void)snprintf(text, sizeof(text), "%u", number);
    return pshm_set_variable(environment, name, text);
}

bool pshm_connect_pmi_task(const struct pshm_environment *environment, struct pshm_error *error)
{
    const char *socket_name = pshm_get_variable(environment, PSHM_ENV_ATTACH_SOCKET);
    const char *rank_text = pshm_get_variable(environment, "PMIX_RANK");
    PSHM_AUTO_CLOSE int segment_fd = -1;
    PSHM_CLEANUP(pshm_mapping_close) struct pshm_mapping mapping = {};

    if (!socket_name || !rank_text)
        return pshm_fail(error, false, "the server runs without the store");

    uint32_t rank = (uint32_t)strtoul(rank_text, nullptr, 10);
    PSHM_AUTO_CLOSE int fd =
        pshm_attach_connect_pmi(socket_name, CONNECT_TIMEOUT_MS, rank, &segment_fd, error);
    if (fd < 0 || pshm_mapping_open(&mapping, segment_fd, error) < 0)
        return false;
    if (fcntl(fd, F_SETFD, 0) < 0 || !set_number(environment, "PMI_RANK", rank) ||
        !set_number(environment, "PMI_SIZE", mapping.rank_count) ||
        !pshm_set_variable(environment, "PMI_JOBID", pshm_get_pmi_job_id(mapping.header->nspace)) ||
        (!pshm_get_variable(environment, MPICH_VERSION_VARIABLE) &&
         !pshm_set_variable(environment, MPICH_VERSION_VARIABLE, "1")) ||
        !set_number(environment, "PMI_FD", (unsigned)fd))
        return pshm_fail(error, false, "cannot set the task's environment");
    (void)PSHM_TAKE(fd, -1); /* the task inherits it */
    return true;
}

void pshm_clear_pmi_variables(const struct pshm_environment *environment)
{
    static const char *const names[] = {"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID"};
    const char *nspace = pshm_get_variable(environment, "PMIX_NAMESPACE");
    const char *job_id = pshm_get_variable(environment, "PMI_JOBID");

    if (!nspace || !job_id || strcmp(job_id, pshm_get_pmi_job_id(nspace)) != 0)
        return;
    for (size_t i = 0; i < countof(names); i++)
        (void)pshm_set_variable(environment, names[i], nullptr);
}
