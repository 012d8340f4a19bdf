/* A snapshot file is a segment followed by a trailer. */
#pragma once

#include "shmem/util/error.h"

#include <stdint.h>

constexpr int PSHM_HOSTNAME_SIZE = 72;

/* Where and when a snapshot was taken. */
struct pshm_snapshot_info {
    uint64_t time; /* seconds since the epoch */
    char hostname[PSHM_HOSTNAME_SIZE];
    uint64_t checksum_offset;
    bool checksum_valid;
};

/* Reads the trailer and computes the file's checksum. Fails as pshm_mapping_open() does. */
int pshm_snapshot_read_trailer(int fd, struct pshm_snapshot_info *info, struct pshm_error *error);

/* Appends the trailer to a file that contains a segment of `size` bytes. Returns the file's new
 * size, or a negative errno. */
int64_t pshm_snapshot_write_trailer(int fd, uint64_t size, const struct pshm_snapshot_info *info);
