/* attach-client: a wrapper for a rank. It tests the error handling of its own job's attach socket,
 * and the write protection of the segment. */
#include "shmem/attach/socket.h"
#include "shmem/util/cleanup.h"
#include "tests/fault/process.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

static const char usage[] =
    "usage: attach-client ACTION COMMAND...\n"
    "Runs COMMAND, after or during ACTION:\n"
    "  idle        keeps hundreds of connections open without reading them\n"
    "  reconnect   connects and disconnects thousands of times\n"
    "  emfile      connects while the server, its parent, is at RLIMIT_NOFILE\n"
    "  other-user  connects as an unauthorized user (requires root)\n"
    "  write       tries each way to modify the segment; as another user if run as root";

constexpr int IDLE_CONNECTION_COUNT = 500;
constexpr int MIN_RECONNECT_COUNT = 5000;
constexpr int MAX_RECONNECT_COUNT = 1000000;
constexpr int NOBODY_ID = 65534;

static int open_connection(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s",
                          get_attach_socket_name());
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address,
                                  offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0)
        err(1, "cannot connect to attach socket @%s", get_attach_socket_name());
    return connection;
}

/* The command inherits the connections. */
static void open_idle_connections(void)
{
    for (int i = 0; i < IDLE_CONNECTION_COUNT; i++)
        poll(&(struct pollfd){.fd = open_connection(), .events = POLLIN}, 1, -1);
    printf("opened %d idle connections\n", IDLE_CONNECTION_COUNT);
}

static int reconnect_during_command(char *const *argv)
{
    pid_t command = start_command(argv);
    int status = -1;
    unsigned connection_count = 0;
    for (; connection_count < MAX_RECONNECT_COUNT &&
           (status < 0 || connection_count < MIN_RECONNECT_COUNT);
         connection_count++) {
        close(open_connection());
        if (status < 0)
            poll_exit_status(command, &status);
    }
    EXPECT(status >= 0, "%s made no progress during %u connections", argv[0], connection_count);
    printf("made %u connections\n", connection_count);
    return status;
}

static void connect_at_fd_limit(void)
{
    struct rlimit original_limit, low_limit;
    struct pshm_error error;
    if (prlimit(getppid(), RLIMIT_NOFILE, nullptr, &original_limit) != 0)
        err(1, "cannot read the server's RLIMIT_NOFILE");
    /* Not 0, because RLIMIT_NOFILE also limits the nfds argument of poll(). */
    low_limit = (struct rlimit){.rlim_cur = 8, .rlim_max = original_limit.rlim_max};
    prlimit(getppid(), RLIMIT_NOFILE, &low_limit, nullptr);
    int rc = pshm_attach_request_fd(get_attach_socket_name(), 300, &error);
    prlimit(getppid(), RLIMIT_NOFILE, &original_limit, nullptr);
    EXPECT(rc == -ETIMEDOUT, "pshm_attach_request_fd returned %d, expected -ETIMEDOUT", rc);
    puts("the attach request timed out");
}

static void switch_to_nobody(void)
{
    if (setgroups(0, nullptr) != 0 || setgid(NOBODY_ID) != 0 || setuid(NOBODY_ID) != 0)
        err(1, "cannot switch to uid %d", NOBODY_ID);
}

static void connect_as_other_user(void)
{
    struct pshm_error error;
    char byte;
    switch_to_nobody();
    EXPECT(pshm_attach_request_fd(get_attach_socket_name(), 60000, &error) == -EACCES,
           "the attach request of uid %d did not fail with EACCES", NOBODY_ID);

    /* Without a control buffer, a passed descriptor sets MSG_CTRUNC. */
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    EXPECT(recvmsg(open_connection(), &message, 0) == 1 && !(message.msg_flags & MSG_CTRUNC),
           "the error reply is missing or contains a descriptor");
    printf("error for an unauthorized user: %s\n", error.text);
}

#define EXPECT_FAILURE(call) EXPECT((long)(call) == -1, "%s succeeded", #call)

static void check_write_faults(char *mapping)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){});
        signal(SIGSEGV, SIG_DFL);
        *(volatile char *)mapping = 0;
        _exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && WIFSIGNALED(status),
           "a write to the mapping raised no signal");
}

static void try_to_write(void)
{
    int segment = request_segment_fd();
    PSHM_AUTO_FREE char *path = format_string("/proc/self/fd/%d", segment);
    bool is_other_user = geteuid() == 0;
    if (is_other_user)
        switch_to_nobody();

    char *mapping = mmap(nullptr, PSHM_GRANULE, PROT_READ, MAP_SHARED, segment, 0);
    EXPECT(mapping != MAP_FAILED && strcmp(mapping, PSHM_MAGIC) == 0, "cannot read the segment");
    check_write_faults(mapping);
    EXPECT_FAILURE(pwrite(segment, "", 1, 0));
    EXPECT_FAILURE(mmap(nullptr, PSHM_GRANULE, PROT_READ | PROT_WRITE, MAP_SHARED, segment, 0));
    EXPECT_FAILURE(mprotect(mapping, PSHM_GRANULE, PROT_READ | PROT_WRITE));
    EXPECT_FAILURE(madvise(mapping, PSHM_GRANULE, MADV_REMOVE));
    EXPECT_FAILURE(ftruncate(segment, 0));
    EXPECT_FAILURE(ftruncate(segment, (off_t)1 << 30));
    EXPECT_FAILURE(fallocate(segment, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PSHM_GRANULE));
    EXPECT_FAILURE(fcntl(segment, F_ADD_SEALS, F_SEAL_GROW));
    EXPECT_FAILURE(open(path, O_RDWR));
    EXPECT_FAILURE(open(path, O_WRONLY | O_TRUNC));
    EXPECT_FAILURE(truncate(path, 0));
    if (is_other_user)
        EXPECT_FAILURE(fchmod(segment, 0666));
    /* Any user can lock the file. The lock lasts as long as the server's descriptor. */
    EXPECT(flock(segment, LOCK_EX) == 0, "cannot lock the segment");
    printf("every modification failed for %s\n", is_other_user ? "another user" : "the same user");
}

static void run_in_child(void (*action)(void))
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        action();
        _exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0,
           "the child process failed with wait status %#x", (unsigned)status);
}

int main(int argc, char **argv)
{
    enum action {
        ACTION_IDLE,
        ACTION_RECONNECT,
        ACTION_EMFILE,
        ACTION_OTHER_USER,
        ACTION_WRITE
    };
    static const char *const action_names[] = {"idle",       "reconnect", "emfile",
                                               "other-user", "write",     nullptr};
    EXPECT(argc >= 3, "%s", usage);
    setlinebuf(stdout);

    // clang-format off
    switch ((enum action)parse_name("ACTION", argv[1], action_names)) {
    case ACTION_IDLE: open_idle_connections(); break;
    case ACTION_RECONNECT: return reconnect_during_command(argv + 2);
    case ACTION_EMFILE: connect_at_fd_limit(); break;
    case ACTION_OTHER_USER: run_in_child(connect_as_other_user); break;
    case ACTION_WRITE: run_in_child(try_to_write); break;
    }
    // clang-format on
    execvp(argv[2], argv + 2);
    err(1, "%s", argv[2]);
}
