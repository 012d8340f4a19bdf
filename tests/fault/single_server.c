#include "tests/fault/single_server.h"

#include "tests/support/support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

const char *get_server_directory(void)
{
    const char *directory = getenv("TMPDIR");

    EXPECT(directory, "TMPDIR is not set");
    return directory;
}

void check_registration(pmix_status_t status)
{
    MUST(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status);
}

void start_server(const char *store, pmix_server_module_t *upcalls)
{
    const struct server_config config = {
        .tmpdir = get_server_directory(),
        .gds = strcmp(store, "default") == 0 ? nullptr : store,
        .components = strcmp(store, "shmem") == 0 ? get_component_directory() : nullptr,
    };

    setlinebuf(stdout);
    server_start(&config, upcalls);
}

struct job create_job(const char *nspace, uint32_t node_count, uint32_t ranks_per_node,
                      enum host_type host_type)
{
    const struct job_geometry geometry = {
        .nodes = node_count, .size = node_count * ranks_per_node, .apps = 1};
    struct job job = {.layout = layout_create(geometry), .host_type = host_type};

    snprintf(job.nspace, sizeof(job.nspace), "%s", nspace);
    return job;
}

struct job register_job(const char *nspace, uint32_t node_count, uint32_t ranks_per_node)
{
    struct job job = create_job(nspace, node_count, ranks_per_node, HOST_TYPE_SLURM);
    struct infos infos = job_create_info(&job, 0, get_server_directory());
    check_registration(PMIx_server_register_nspace(job.nspace, (int)ranks_per_node, infos.items,
                                                   infos.count, nullptr, nullptr));
    infos_destroy(&infos);
    return job;
}

void register_client(const struct job *job, pmix_rank_t rank, uid_t uid, gid_t gid)
{
    pmix_proc_t proc = make_proc(job->nspace, rank);

    check_registration(PMIx_server_register_client(&proc, uid, gid, nullptr, nullptr, nullptr));
}

int wait_for_child(pid_t pid)
{
    int status;

    while (waitpid(pid, &status, 0) < 0)
        EXPECT(errno == EINTR, "waitpid(%d): %s", pid, strerror(errno));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
