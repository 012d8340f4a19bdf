/* Checks the launcher's variables in this process's environment for stale values. */
#include "shmem/util/parse.h"
#include "tools/inspect/doctor/checks.h"
#include "tools/inspect/doctor/findings.h"

#include "shmem/util/public_names.h"
#include "tools/inspect/job.h"
#include "tools/inspect/probe.h"
#include "tools/inspect/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the command that removes a launcher's variables, except MCA parameters. */
static char *format_unset_command(const char *prefix)
{
    char *command = pshm_format("unset");

    for (char **entry = environ; *entry; entry++) {
        size_t length = strspn(*entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

        if (!pshm_has_prefix(*entry, prefix) || pshm_has_prefix(*entry, "PMIX_MCA_") ||
            (*entry)[length] != '=')
            continue;
        PSHM_AUTO_FREE char *previous = command;
        command = pshm_format("%s %.*s", previous, (int)length, *entry);
    }
    return command;
}

static bool is_open_socket(const char *descriptor)
{
    char *end;
    long fd = strtol(descriptor, &end, 10);
    struct stat status;

    return end != descriptor && fd <= INT_MAX && fstat((int)fd, &status) == 0 &&
           S_ISSOCK(status.st_mode);
}

bool pshm_has_pmi_service(void)
{
    const char *nspace = getenv("PMIX_NAMESPACE");
    const char *job_id = getenv("PMI_JOBID");

    return nspace && job_id && strcmp(job_id, pshm_get_pmi_job_id(nspace)) == 0 &&
           getenv(PSHM_ENV_ATTACH_SOCKET) && getenv("PMI_FD");
}

/* Returns whether the environment has PMI-1 or PMI-2 variables. */
static bool check_pmi(void)
{
    static const char use_pmix[] = "use srun --mpi=pmix, or set MpiDefault=pmix in slurm.conf";
    PSHM_AUTO_FREE char *unset = format_unset_command("PMI_");
    const char *fd = getenv("PMI_FD");

    if (fd && !is_open_socket(fd))
        pshm_report_problem("step", unset,
                            "PMI_FD=%s is left from an outer or finished step: no such socket is "
                            "open here",
                            fd);
    else if (pshm_has_pmi_service())
        pshm_report_ok("step", "PMI_FD=%s is a connection to this step's PMI service", fd);
    else if (fd && getenv("SLURM_STEP_ID"))
        pshm_report_problem("step", use_pmix, "this step uses --mpi=pmi2, which bypasses PMIx");
    else if (fd)
        pshm_report_problem("step", "use a launcher and an MPI that support PMIx",
                            "this job uses PMI, which bypasses PMIx");
    else if (getenv("PMI_RANK") && !getenv("PMI_PORT"))
        pshm_report_problem("step", unset,
                            "PMI_RANK is left from an outer or finished step: there is no PMI_FD");
    else if (strcmp(getenv("SLURM_MPI_TYPE") ?: "", "pmi2") == 0)
        pshm_report_problem("step", "export SLURM_MPI_TYPE=pmix",
                            "SLURM_MPI_TYPE=pmi2 starts steps that bypass PMIx");
    else
        return false;
    return true;
}

/* A line of /proc/net/tcp is "N: ADDRESS:PORT PEER:PORT STATE ...", and state 0A is LISTEN. */
static bool is_listening_on_port(char *line, void *port)
{
    char local_port[5];
    char state[3];

    return sscanf(line, "%*s %*[^:]:%4s %*s %2s", local_port, state) == 2 &&
           strtoul(local_port, nullptr, 16) == *(unsigned long *)port && strcmp(state, "0A") == 0;
}

/* Looks the server up in the kernel's tables, since it would log a connection that sent no data. */
static bool is_pmix_server_listening(void)
{
    for (char **entry = environ; *entry; entry++) {
        /* "PMIX_SERVER_URI41=NAMESPACE.RANK;tcp4://127.0.0.1:PORT" */
        if (!pshm_has_prefix(*entry, "PMIX_SERVER_URI") || !strstr(*entry, ";tcp"))
            continue;
        unsigned long port = strtoul((strrchr(*entry, ':') ?: ":") + 1, nullptr, 10);

        return pshm_find_line("/proc/net/tcp", is_listening_on_port, &port) ||
               pshm_find_line("/proc/net/tcp6", is_listening_on_port, &port);
    }
    return false;
}

/* A step that does not use PMIx passes on the variables of the step that it was started from. */
static bool belongs_to_another_step(const char *nspace)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *step = getenv("SLURM_STEP_ID");

    /* A heterogeneous job's namespace carries the ID of its first component. */
    if (!job || !step || getenv("SLURM_HET_SIZE") || !pshm_has_prefix(nspace, PSHM_SLURM_PREFIX))
        return false;
    PSHM_AUTO_FREE char *expected = pshm_format(PSHM_SLURM_PREFIX "%s.%s", job, step);
    return strcmp(nspace, expected) != 0;
}

static const char *get_attach_fix(int rc)
{
    switch (rc) {
    case -ECONNREFUSED:
        return "run the rank in its server's network namespace";
    case -EACCES:
        return "run the rank as the job's user";
    case -ETIMEDOUT:
        return "see whether the server is stopped or overloaded";
    case -EPROTONOSUPPORT:
        return "give the rank the same release of pmix-shm as the server";
    default:
        return "see the limits below, and run pmix-shm-inspect verify on the node";
    }
}

static void check_attach_socket(const char *socket_name, const char *nspace)
{
    struct pshm_error error;
    struct pshm_inspected_job job;
    int rc;

    if (!pshm_attach_address_matches(socket_name, nspace)) {
        pshm_report_problem(PSHM_CHECK_ATTACH_SOCKET, "unset " PSHM_ENV_ATTACH_SOCKET,
                            PSHM_ENV_ATTACH_SOCKET " is left from an outer or finished job");
        return;
    }
    rc = pshm_attach_job(&job, socket_name, &error);
    if (rc < 0) {
        pshm_report_problem(PSHM_CHECK_ATTACH_SOCKET, get_attach_fix(rc), "%s", error.text);
        return;
    }
    pshm_report_ok(PSHM_CHECK_ATTACH_SOCKET, "the segment of %s can be read from here",
                   job.header.nspace);
    pshm_close_job(&job);
}

/* Returns whether the environment has a PMIx job's variables. */
static bool check_pmix(void)
{
    PSHM_AUTO_FREE char *unset = format_unset_command("PMIX_");
    const char *nspace = getenv("PMIX_NAMESPACE");
    const char *socket_name = getenv(PSHM_ENV_ATTACH_SOCKET);

    if (!nspace && !socket_name && !getenv("PMIX_RANK"))
        return false;
    if (!nspace) {
        pshm_report_problem("step", unset,
                            "PMIx variables are left from an outer or finished step: there is no "
                            "PMIX_NAMESPACE");
    } else if (belongs_to_another_step(nspace)) {
        pshm_report_problem("step", unset, "the PMIx variables are those of an outer step, %s",
                            nspace);
    } else if (!is_pmix_server_listening()) {
        pshm_report_problem(
            "step", unset, "the PMIx server of %s has finished, or is in another network namespace",
            nspace);
    } else {
        pshm_report_ok("step", "rank %s of %s", getenv("PMIX_RANK") ?: "?", nspace);
        if (socket_name)
            check_attach_socket(socket_name, nspace);
    }
    return true;
}

void pshm_check_step(void)
{
    bool has_pmi = check_pmi();

    if (!check_pmix() && !has_pmi)
        pshm_report_ok("step", "no launcher's variables are set");
}
