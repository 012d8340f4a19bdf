/* Process control, and access to the attach socket of the caller's job. Each function exits on
 * failure. */
#pragma once

#include "shmem/reader/mapping.h"

#include <sys/types.h>

/* Sends SIGSTOP or SIGKILL, and waits until every thread is stopped or terminated. */
void signal_and_wait(pid_t pid, int signal_number);

/* Returns the size field `name` of /proc/PID/status, such as "VmSize", in bytes. */
uint64_t read_proc_status_size(pid_t pid, const char *name);

/* Returns the attach socket's name from the environment. */
const char *get_attach_socket_name(void);
/* Requests the segment's descriptor from the attach socket. */
int request_segment_fd(void);
void map_segment(struct pshm_mapping *mapping);

pid_t start_command(char *const *argv);
/* Returns false while the command runs. Otherwise sets *status to its shell-style exit status. */
bool poll_exit_status(pid_t command, int *status);
