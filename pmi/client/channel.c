#include "pmi/client/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All zero on failure. glibc has the symbol fstat only from 2.33. */
static struct stat get_file_status(int fd)
{
    struct stat status = {};

    (void)syscall(SYS_fstat, fd, &status);
    return status;
}

static bool is_same_socket(const struct pshm_channel *channel)
{
    struct stat status = get_file_status(channel->fd);

    return S_ISSOCK(status.st_mode) && status.st_dev == channel->device &&
           status.st_ino == channel->inode;
}

struct pshm_channel pshm_channel_open(int fd, bool is_inherited)
{
    struct stat status = get_file_status(fd);

    (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    return (struct pshm_channel){fd, status.st_dev, status.st_ino, is_inherited};
}

void pshm_channel_close(struct pshm_channel *channel)
{
    if (is_same_socket(channel))
        (void)(channel->is_inherited ? fcntl(channel->fd, F_SETFD, 0) : close(channel->fd));
    channel->fd = -1;
}

void pshm_channel_drain(const struct pshm_channel *channel)
{
    char bytes[PSHM_PMI_MAX_MESSAGE_SIZE];

    while (recv(channel->fd, bytes, sizeof(bytes), MSG_DONTWAIT) > 0) {
    }
}

/* After a failed call. An inherited socket may be non-blocking. */
static bool wait_for_retry(int fd, short event_mask)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){.fd = fd, .events = event_mask}, 1, -1) >= 0 || errno == EINTR;
}

bool pshm_channel_send(const struct pshm_channel *channel, const char *bytes, size_t size)
{
    if (!is_same_socket(channel))
        return false;
    while (size > 0) {
        ssize_t sent_size = send(channel->fd, bytes, size, MSG_NOSIGNAL);

        if (sent_size >= 0) {
            bytes += sent_size;
            size -= (size_t)sent_size;
        } else if (!wait_for_retry(channel->fd, POLLOUT)) {
            return false;
        }
    }
    return true;
}

bool pshm_channel_receive(const struct pshm_channel *channel, const char *command,
                          struct pshm_reply *reply)
{
    for (size_t size = 0;;) {
        ssize_t message_size = pshm_pmi_find_message(reply->bytes, size);

        if (message_size < 0)
            return false;
        if (message_size > 0) {
            if (!command || pshm_pmi_has_command(reply->bytes, (size_t)message_size, command))
                return pshm_pmi_parse_reply(reply->bytes, (size_t)message_size, &reply->message);
            size -= (size_t)message_size;
            memmove(reply->bytes, reply->bytes + message_size, size);
            continue;
        }

        ssize_t read_size = recv(channel->fd, reply->bytes + size, sizeof(reply->bytes) - size, 0);
        if (read_size > 0)
            size += (size_t)read_size;
        else if (read_size == 0 || !wait_for_retry(channel->fd, POLLIN))
            return false;
    }
}
