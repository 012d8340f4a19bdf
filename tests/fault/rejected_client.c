/* rejected-client STORE wrong_uid|wrong_gid|killed: a host with two jobs. The connection of the
 * first job's rank fails. Deregistering that job must close neither the connection of the second
 * job's rank nor a descriptor of the host, which reuse the failed connection's number. */
#include "tests/fault/kill_in_init.h"
#include "tests/fault/single_server.h"
#include "tests/support/client.h"

#include <fcntl.h>
#include <signal.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int EXIT_REJECTED = 3;

static int run_client(const char *role)
{
    if (strcmp(role, "killed") == 0)
        kill_self_in_init();
    if (strcmp(role, "commit") != 0)
        _exit(PMIx_Init(&self, nullptr, 0) == PMIX_SUCCESS ? 0 : EXIT_REJECTED);
    client_init();
    raise(SIGSTOP);
    put_endpoint(PMIX_GLOBAL, "test.key", 1, 16);
    MUST(PMIx_Commit());
    client_finish();
    return 0;
}

static pid_t start_client(const struct job *job, pmix_rank_t rank, enum mode mode, char *role)
{
    return server_launch(job, rank, mode, (char *[]){"/proc/self/exe", role, nullptr});
}

/* Returns once the client has connected. The server handles connections in order, so it has then
 * finished with all earlier ones. */
static pid_t start_stopped_client(const struct job *job, pmix_rank_t rank, enum mode mode)
{
    pid_t pid = start_client(job, rank, mode, "commit");
    int status;

    EXPECT(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status),
           "rank %u of %s did not connect", rank, job->nspace);
    return pid;
}

static void run_rejected_client(const struct job *job, char *failure)
{
    int expected = strcmp(failure, "killed") == 0 ? 128 + SIGKILL : EXIT_REJECTED;

    register_client(job, 0, getuid() + (strcmp(failure, "wrong_uid") == 0),
                    getgid() + (strcmp(failure, "wrong_gid") == 0));
    int actual = wait_for_child(start_client(job, 0, MODE_ATTACHED, failure));
    EXPECT(actual == expected, "the client's exit status is %d, expected %d", actual, expected);
}

int main(int argc, char **argv)
{
    static pmix_server_module_t upcalls;
    int host_fds[32];
    unsigned closed_count = 0;

    if (argc == 2)
        return run_client(argv[1]);
    EXPECT(argc == 3, "usage: rejected-client STORE wrong_uid|wrong_gid|killed");
    start_server(argv[1], &upcalls);

    struct job rejected_job = register_job("rejected", 1, 1);
    struct job other_job = register_job("other", 1, 1);
    register_client(&other_job, 0, getuid(), getgid());
    run_rejected_client(&rejected_job, argv[2]);
    pid_t other_client = start_stopped_client(&other_job, 0, MODE_ATTACHED);
    for (size_t i = 0; i < countof(host_fds); i++)
        host_fds[i] = open("/dev/null", O_RDONLY | O_CLOEXEC);

    server_deregister(&rejected_job);
    for (size_t i = 0; i < countof(host_fds); i++)
        closed_count += fcntl(host_fds[i], F_GETFD) < 0;
    printf("closed descriptors: %u\n", closed_count);
    kill(other_client, SIGCONT);
    EXPECT(wait_for_child(other_client) == 0, "the rank of the other job failed");
    server_deregister(&other_job);
    MUST(PMIx_server_finalize());
    return 0;
}
