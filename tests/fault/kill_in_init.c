#include "tests/fault/kill_in_init.h"

#include "tests/support/support.h"

#include <signal.h>
#include <sys/socket.h>

static bool kills_on_request;

static bool is_tcp_socket(int fd)
{
    int domain;
    socklen_t size = sizeof(domain);

    return getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
           (domain == AF_INET || domain == AF_INET6);
}

/* Interposes libpmix's send(). MSG_MORE delays the request until the socket is closed, so the
 * server always receives it after the client has died. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
[[gnu::visibility("default")]] ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
    if (kills_on_request && is_tcp_socket(fd)) {
        sendto(fd, bytes, size, flags | MSG_MORE, nullptr, 0);
        raise(SIGKILL);
    }
    return sendto(fd, bytes, size, flags, nullptr, 0);
}

void kill_self_in_init(void)
{
    pmix_proc_t proc;

    kills_on_request = true;
    errx(1, "PMIx_Init returned %s without a connection request",
         PMIx_Error_string(PMIx_Init(&proc, nullptr, 0)));
}
