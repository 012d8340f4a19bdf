/* mock-server: a wrapper that redirects a rank to a mock attach socket, which fails the request or
 * serves a corrupt copy of the job's segment. */
#include "shmem/attach/socket.h"
#include "shmem/util/cleanup.h"
#include "tests/fault/process.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define FAULTS(X)   \
    X(empty)        \
    X(magic)        \
    X(short_header) \
    X(short_body)   \
    X(version)      \
    X(feature)      \
    X(size)         \
    X(slots)        \
    X(rank_count)   \
    X(bfrops)       \
    X(other_job)    \
    X(other_id)     \
    X(unsealed)     \
    X(deny)         \
    X(disconnect)   \
    X(no_reply)
#define ENUMERATOR(name) FAULT_##name,
#define NAME(name) #name,

enum fault {
    FAULTS(ENUMERATOR)
};

/* Returns the size to truncate the file to. */
static off_t corrupt_header(enum fault fault, struct pshm_header *header)
{
    off_t size = (off_t)(header->encoded_size & ~(PSHM_GRANULE - 1));
    // clang-format off
    switch (fault) {
    case FAULT_empty: return 0;
    case FAULT_short_header: return sizeof(*header) / 2;
    case FAULT_short_body: return size / 2;
    case FAULT_magic: header->magic[0] ^= 1; break;
    case FAULT_version: header->version++; break;
    case FAULT_feature: header->required_features |= UINT64_C(1) << 63; break;
    case FAULT_size: header->encoded_size += PSHM_GRANULE; break;
    case FAULT_slots: header->slots = (uint64_t)size - PSHM_ALIGNMENT; break;
    case FAULT_rank_count: header->rank_count = PSHM_MAX_RANKS; break;
    case FAULT_bfrops: header->bfrops_module[0] = 'x'; break;
    case FAULT_other_job: header->nspace[0] ^= 1; break;
    case FAULT_other_id: header->id[0] ^= 1; break;
    default: break;
    }
    // clang-format on
    return size;
}

static int create_corrupt_copy(enum fault fault)
{
    PSHM_AUTO_CLOSE int segment = request_segment_fd();
    int copy = memfd_create("mock", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct pshm_header header;
    if (sendfile(copy, segment, &(off_t){}, INT32_MAX) <= 0 ||
        pread(copy, &header, sizeof(header), 0) != sizeof(header))
        err(1, "cannot copy the segment");
    off_t size = corrupt_header(fault, &header);
    if (pwrite(copy, &header, sizeof(header), 0) < 0 || ftruncate(copy, size) != 0 ||
        (fault != FAULT_unsealed && fcntl(copy, F_ADD_SEALS, F_SEAL_SHRINK) != 0))
        err(1, "cannot modify the copy of the segment");
    return copy;
}

static bool authorize_client(void *fault, const struct pshm_attach_request *)
{
    return *(enum fault *)fault != FAULT_deny;
}

int main(int argc, char **argv)
{
    static const char *const names[] = {FAULTS(NAME) nullptr};
    const char *nspace = getenv("PMIX_NAMESPACE");
    EXPECT(argc >= 3 && nspace, "usage, as a rank: mock-server FAULT COMMAND...");
    enum fault fault = parse_name("FAULT", argv[1], names);
    int copy = create_corrupt_copy(fault), status;

    struct pshm_attach_address name = pshm_attach_make_address((uint64_t)getpid(), nspace);
    struct pshm_error error;
    int listener = pshm_attach_listen(name.text, &error);
    EXPECT(listener >= 0, "%s", error.text);
    setenv(PSHM_ENV_ATTACH_SOCKET, name.text, 1);

    for (pid_t command = start_command(argv + 2); !poll_exit_status(command, &status);) {
        poll(&(struct pollfd){.fd = listener, .events = POLLIN}, fault != FAULT_no_reply, 5);
        if (fault == FAULT_disconnect)
            pshm_close_variable(&(int){accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)});
        else if (fault != FAULT_no_reply)
            pshm_attach_serve(listener, copy, authorize_client, &fault);
    }
    return status;
}
