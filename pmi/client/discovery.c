#include "pmi/client/discovery.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdcountof.h>
#include <stdio.h>
#include <sys/un.h>

#include "shmem/attach/socket.h"
#include "shmem/util/cleanup.h"
#include "shmem/util/log.h"
#include "shmem/util/parse.h"

/* The server may be storing the pairs of a large job. */
constexpr unsigned CONNECT_TIMEOUT_MS = 60000;

int pshm_parse_index(const char *text)
{
    char *end;
    long number = strtol(text ?: "", &end, 10);

    return text && end != text && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

static int get_number(const char *variable)
{
    return pshm_parse_index(getenv(variable));
}

static bool is_process_alive(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

/* PMI_FD, or -1 unless that descriptor can have been inherited across exec. */
static int get_inherited_fd(void)
{
    int fd = get_number("PMI_FD");

    return fcntl(fd, F_GETFD) == 0 ? fd : -1;
}

static bool is_stream_socket_pair(int fd)
{
    struct sockaddr_un address = {};
    socklen_t own_length = sizeof(address);
    socklen_t peer_length = sizeof(address);
    int type;

    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) == 0 &&
           type == SOCK_STREAM && getsockname(fd, (struct sockaddr *)&address, &own_length) == 0 &&
           getpeername(fd, (struct sockaddr *)&address, &peer_length) == 0 &&
           address.sun_family == AF_UNIX && own_length == sizeof(sa_family_t) &&
           peer_length == sizeof(sa_family_t);
}

/* Whether the process has this one's PMI variables. A server sets them only for its children. */
static bool is_in_same_task(pid_t pid)
{
    static const char *const prefixes[] = {"PMI_FD=", "PMI_RANK=", "PMI_SIZE="};
    static const char *const names[] = {"PMI_FD", "PMI_RANK", "PMI_SIZE"};
    PSHM_AUTO_FREE char *entry = nullptr;
    size_t capacity = 0;
    unsigned mismatch_mask = 0;
    char path[32];

    (void)snprintf(path, sizeof(path), "/proc/%d/environ", pid);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (unsigned i = 0; i < countof(names); i++)
        mismatch_mask |= getenv(names[i]) ? 1U << i : 0;
    while (getdelim(&entry, &capacity, '\0', file) > 0)
        for (unsigned i = 0; i < countof(names); i++)
            if (pshm_has_prefix(entry, prefixes[i]) &&
                strcmp(entry + strlen(prefixes[i]), getenv(names[i]) ?: "") == 0)
                mismatch_mask &= ~(1U << i);
    (void)fclose(file);
    return mismatch_mask == 0;
}

/* A launcher creates a socket pair for each task, and sends nothing before the first request. The
 * creator's pid is 0 from inside another pid namespace. */
static bool is_foreign_server(int fd)
{
    struct ucred creator;

    if (!is_stream_socket_pair(fd) ||
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &creator, &(socklen_t){sizeof(creator)}) < 0)
        return false;
    return creator.pid == 0 || (creator.pid != getpid() && is_process_alive(creator.pid) &&
                                !is_in_same_task(creator.pid));
}

/* NULL if there is none, or if the variables are inherited from the job of an outer launcher. */
static const char *get_attach_socket(void)
{
    const char *name = getenv(PSHM_ENV_ATTACH_SOCKET);
    const char *nspace = getenv("PMIX_NAMESPACE");
    int rank = get_number("PMIX_RANK");

    if (!name || !nspace || rank < 0 || !pshm_attach_address_matches(name, nspace) ||
        (getenv("PMI_RANK") && get_number("PMI_RANK") != rank))
        return nullptr;
    if (pshm_has_prefix(nspace, PSHM_SLURM_PREFIX) && getenv("SLURM_STEP_ID") &&
        get_number("SLURM_STEP_ID") != pshm_parse_index(strrchr(nspace, '.') + 1))
        return nullptr;
    return name;
}

/* Gets take no lock, so the mapping outlives its session, and the next one reuses it. */
static struct pshm_mapping *map_segment(const char *socket_name, int segment_fd)
{
    static struct pshm_mapping mapping;
    static struct pshm_attach_address mapped_address;
    struct pshm_error unused;

    if (mapping.header && strcmp(mapped_address.text, socket_name) == 0)
        return &mapping;
    pshm_mapping_close(&mapping);
    (void)snprintf(mapped_address.text, sizeof(mapped_address.text), "%s", socket_name);
    return pshm_mapping_open(&mapping, segment_fd, &unused) == 0 ? &mapping : nullptr;
}

/* Returns 0, -ENOENT if this process is not a rank of such a job, or the error of the connection.
 */
static int connect_to_service(struct pshm_pmi_server *server, struct pshm_error *error)
{
    const char *name = get_attach_socket();
    PSHM_AUTO_CLOSE int segment_fd = -1;

    if (!name)
        return -ENOENT;

    int fd = pshm_attach_connect_pmi(name, CONNECT_TIMEOUT_MS, (uint32_t)get_number("PMIX_RANK"),
                                     &segment_fd, error);
    if (fd < 0)
        return fd;

    struct pshm_mapping *mapping = map_segment(name, segment_fd);
    if (mapping && getenv("PMI_SIZE") && (uint32_t)get_number("PMI_SIZE") != mapping->rank_count) {
        close(fd);
        return -ENOENT;
    }
    *server = (struct pshm_pmi_server){PSHM_SERVER_NATIVE, pshm_channel_open(fd, false), mapping};
    return 0;
}

bool pshm_find_pmi_server(struct pshm_pmi_server *server)
{
    int fd = get_inherited_fd();
    struct pshm_error error;

    *server = (struct pshm_pmi_server){.channel.fd = -1};
    if (fd >= 0 && is_foreign_server(fd)) {
        server->kind = PSHM_SERVER_FOREIGN;
        server->channel = pshm_channel_open(fd, true);
        return true;
    }

    int rc = connect_to_service(server, &error);
    if (rc < 0 && pshm_attach_is_pmi_socket(fd)) {
        server->kind = PSHM_SERVER_NATIVE;
        server->channel = pshm_channel_open(fd, true);
        pshm_channel_drain(&server->channel);
    } else if (rc < 0 && rc != -ENOENT && rc != -ECONNREFUSED && rc != -EACCES) {
        pshm_log_warning("cannot reach the PMI service: %s", error.text);
        return false;
    }
    return true;
}

/* The size of the enclosing job, or at most 0 if there is none or it has ended. */
static int count_running_tasks(void)
{
    const char *name = get_attach_socket();
    int task_pid = get_number("SLURM_TASK_PID");

    if (name) {
        struct pshm_error unused;
        PSHM_AUTO_CLOSE int fd = pshm_attach_request_fd(name, CONNECT_TIMEOUT_MS, &unused);
        const struct pshm_mapping *mapping = fd < 0 ? nullptr : map_segment(name, fd);

        if (mapping && !getenv("PMI_SIZE"))
            return (int)mapping->rank_count;
        if (fd < 0 && task_pid <= 0)
            return 0;
    }
    if (task_pid > 0 && !is_process_alive(task_pid))
        return 0;
    return get_number(getenv("PMI_SIZE") ? "PMI_SIZE" : "SLURM_STEP_NUM_TASKS");
}

void pshm_report_missing_server(void)
{
    int task_count = count_running_tasks();

    if (task_count <= 1)
        return;
    if (getenv("PMI_FD"))
        pshm_log_warning("this program runs as a singleton in a job of %d tasks: PMI_FD is closed "
                         "or in use; pass that descriptor to one program, or use srun --mpi=pmix "
                         "--pmix-shm-pmi=on",
                         task_count);
    else
        pshm_log_warning(
            "this program runs as a singleton in a job of %d tasks: the job has no PMI "
            "service; use srun --mpi=pmix --pmix-shm-pmi=on, or --mpi=pmi2",
            task_count);
}
