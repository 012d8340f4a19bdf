/* The socket to a PMI server. The program may close its descriptor and reuse the number, so every
 * operation first checks that it is still the same socket. */
#pragma once

#include <sys/types.h>

#include "pmi/wire/message.h"

struct pshm_channel {
    int fd;
    dev_t device;
    ino_t inode;
    bool is_inherited;
};

/* `message` points into `bytes`. */
struct pshm_reply {
    struct pshm_pmi_message message;
    char bytes[PSHM_PMI_MAX_MESSAGE_SIZE];
};

/* An inherited descriptor is close-on-exec while the channel is open, so that a child's requests
 * cannot mix with this program's. */
struct pshm_channel pshm_channel_open(int fd, bool is_inherited);
/* Leaves an inherited descriptor as it was found, for the task's next program. */
void pshm_channel_close(struct pshm_channel *channel);

/* Discards replies that an earlier program has left unread. */
void pshm_channel_drain(const struct pshm_channel *channel);
bool pshm_channel_send(const struct pshm_channel *channel, const char *bytes, size_t size);
/* Waits for a reply. If `command` is not NULL, it skips replies that have another. */
bool pshm_channel_receive(const struct pshm_channel *channel, const char *command,
                          struct pshm_reply *reply);
