#include "shmem/reader/snapshot.h"

#include "shmem/format/format.h"
#include "shmem/util/public_names.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SNAPSHOT_MAGIC "PSHMSNAP"

constexpr int SNAPSHOT_VERSION = 1;

/* Every version ends with the last four fields. */
struct trailer {
    uint64_t time;
    char hostname[PSHM_HOSTNAME_SIZE];
    uint32_t version;
    uint32_t trailer_size;
    char magic[8];
    uint64_t checksum; /* of every byte before it */
};

PSHM_ASSERT_SIZE(trailer, 104);
PSHM_ASSERT_OFFSET(trailer, hostname, 8);
PSHM_ASSERT_OFFSET(trailer, version, 80);
PSHM_ASSERT_OFFSET(trailer, trailer_size, 84);
PSHM_ASSERT_OFFSET(trailer, magic, 88);
PSHM_ASSERT_OFFSET(trailer, checksum, 96);

/* Returns false with errno set if the file cannot be read. */
static bool compute_checksum(int fd, uint64_t length, uint64_t *checksum)
{
    char chunk[16384];
    XXH3_state_t state;

    XXH3_64bits_reset(&state);
    for (uint64_t offset = 0; offset < length;) {
        errno = EIO;
        ssize_t read_size = pread(fd, chunk, MIN(sizeof chunk, length - offset), (off_t)offset);

        if (read_size <= 0)
            return false;
        XXH3_64bits_update(&state, chunk, (size_t)read_size);
        offset += (uint64_t)read_size;
    }
    *checksum = XXH3_64bits_digest(&state);
    return true;
}

static int diagnose_missing_trailer(int fd, uint64_t file_size, struct pshm_error *error)
{
    struct pshm_header header = {};
    ssize_t length = pread(fd, &header, sizeof header, 0);
    uint64_t expected_size = (header.encoded_size & ~(PSHM_GRANULE - 1)) + sizeof(struct trailer);

    if (length < 0)
        return pshm_fail_errno(error, "cannot read the file");
    if (length == 0)
        return pshm_fail(error, -ENODATA, PSHM_LOG_TRUNCATED "the file is empty");
    if (memcmp(header.magic, PSHM_MAGIC, MIN((size_t)length, sizeof header.magic)) != 0)
        return pshm_fail(error, -EMEDIUMTYPE, "not a pmix-shm snapshot");
    if (file_size < expected_size || (size_t)length < sizeof header)
        return pshm_fail(error, -ENODATA, PSHM_LOG_TRUNCATED "the file ends at byte %" PRIu64,
                         file_size);
    return pshm_fail(error, -EBADMSG, PSHM_LOG_CORRUPT "the file does not end with a trailer");
}

int pshm_snapshot_read_trailer(int fd, struct pshm_snapshot_info *info, struct pshm_error *error)
{
    struct trailer trailer;
    struct stat status;
    uint64_t checksum;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return pshm_fail(error, -EMEDIUMTYPE, "not a pmix-shm snapshot, nor a regular file");
    if (pread(fd, &trailer, sizeof trailer, status.st_size - (off_t)sizeof trailer) !=
            (ssize_t)sizeof trailer ||
        memcmp(trailer.magic, SNAPSHOT_MAGIC, sizeof trailer.magic) != 0)
        return diagnose_missing_trailer(fd, (uint64_t)status.st_size, error);

    uint64_t checksum_offset = (uint64_t)status.st_size - sizeof checksum;
    if (!compute_checksum(fd, checksum_offset, &checksum))
        return pshm_fail_errno(error, "cannot read the file");
    if (checksum == trailer.checksum && trailer.version > SNAPSHOT_VERSION)
        return pshm_fail(error, -EPROTONOSUPPORT,
                         "newer format: snapshot version %" PRIu32
                         "; this release reads version %d",
                         trailer.version, SNAPSHOT_VERSION);
    *info = (struct pshm_snapshot_info){.time = trailer.time,
                                        .checksum_offset = checksum_offset,
                                        .checksum_valid = checksum == trailer.checksum};
    memcpy(info->hostname, trailer.hostname, sizeof info->hostname - 1);
    return 0;
}

static bool write_bytes(int fd, const void *bytes, size_t length, uint64_t offset)
{
    errno = ENOSPC; /* which a short write does not set */
    return pwrite(fd, bytes, length, (off_t)offset) == (ssize_t)length;
}

int64_t pshm_snapshot_write_trailer(int fd, uint64_t size, const struct pshm_snapshot_info *info)
{
    struct trailer trailer = {
        .time = info->time, .version = SNAPSHOT_VERSION, .trailer_size = sizeof trailer};
    uint64_t checksum_offset = size + offsetof(struct trailer, checksum);

    memcpy(trailer.hostname, info->hostname, sizeof trailer.hostname);
    memcpy(trailer.magic, SNAPSHOT_MAGIC, sizeof trailer.magic);
    if (!write_bytes(fd, &trailer, sizeof trailer, size) ||
        !compute_checksum(fd, checksum_offset, &trailer.checksum) ||
        !write_bytes(fd, &trailer.checksum, sizeof trailer.checksum, checksum_offset))
        return -errno;
    return (int64_t)(size + sizeof trailer);
}
