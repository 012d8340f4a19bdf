#include "tests/fault/process.h"

#include "shmem/attach/socket.h"
#include "shmem/util/cleanup.h"
#include "tests/support/support.h"

#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

constexpr int ATTACH_TIMEOUT_MS = 60000;

/* Returns the value of the field `name`, which the caller frees, or NULL if it is absent. */
static char *read_field(const char *path, const char *name)
{
    FILE *file = fopen(path, "re");
    char line[256], *value = nullptr;
    if (!file)
        return nullptr;
    while (!value && fgets(line, sizeof(line), file))
        if (strncmp(line, name, strlen(name)) == 0)
            value = format_string("%s", line + strlen(name) + strspn(line + strlen(name), ": \t"));
    fclose(file);
    return value;
}

/* Whether every thread of the process is stopped or terminated. */
static bool is_stopped_or_terminated(pid_t pid)
{
    PSHM_AUTO_FREE char *pattern = format_string("/proc/%d/task/*/status", pid);
    glob_t threads = {};
    bool halted = true;
    glob(pattern, 0, nullptr, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        PSHM_AUTO_FREE char *state = read_field(threads.gl_pathv[i], "State");
        halted &= !state || strchr("TZX", *state);
    }
    globfree(&threads);
    return halted;
}

void signal_and_wait(pid_t pid, int signal_number)
{
    if (kill(pid, signal_number) != 0)
        err(1, "signalling process %d", pid);
    while (!is_stopped_or_terminated(pid))
        usleep(100);
}

uint64_t read_proc_status_size(pid_t pid, const char *name)
{
    PSHM_AUTO_FREE char *path = format_string("/proc/%d/status", pid);
    PSHM_AUTO_FREE char *value = read_field(path, name);
    EXPECT(value, "%s has no field %s", path, name);
    return strtoull(value, nullptr, 10) * 1024;
}

const char *get_attach_socket_name(void)
{
    const char *name = getenv(PSHM_ENV_ATTACH_SOCKET);
    EXPECT(name, "%s is not set: this program must run as a PMIx client", PSHM_ENV_ATTACH_SOCKET);
    return name;
}

int request_segment_fd(void)
{
    struct pshm_error error;
    int segment = pshm_attach_request_fd(get_attach_socket_name(), ATTACH_TIMEOUT_MS, &error);
    EXPECT(segment >= 0, "%s", error.text);
    return segment;
}

void map_segment(struct pshm_mapping *mapping)
{
    PSHM_AUTO_CLOSE int segment = request_segment_fd();
    struct pshm_error error;
    EXPECT(pshm_mapping_open(mapping, segment, &error) == 0, "%s", error.text);
}

pid_t start_command(char *const *argv)
{
    pid_t pid;
    errno = posix_spawnp(&pid, argv[0], nullptr, nullptr, argv, environ);
    if (errno)
        err(1, "starting %s", argv[0]);
    return pid;
}

bool poll_exit_status(pid_t command, int *status)
{
    int wait_status;
    if (waitpid(command, &wait_status, WNOHANG) == 0)
        return false;
    *status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
    return true;
}
