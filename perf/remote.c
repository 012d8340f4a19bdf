/* The file is an array of offsets, followed by the records that they delimit. For direct modex, a
 * record is one rank's reply, and is empty if no rank requests it. Otherwise, a record is the first
 * fence or a repeated one: a region reserved for this node's blob, then the other nodes' blobs. */
#include "perf/remote.h"

#include "perf/blob.h"
#include "tests/support/server.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int FENCE_KINDS = 1 + FENCES_CARRY_DELTAS;

static struct {
    struct workload workload;
    char *bytes;
    size_t size;
} remote;

static size_t get_local_blob_capacity(const struct workload *workload)
{
    constexpr int FRAMING_PER_KEY = 64;
    constexpr int FRAMING_PER_RANK = 512;
    static const size_t max_mpi_rank_size = 16384;
    size_t rank_size = workload->mpi_program
                           ? max_mpi_rank_size
                           : (size_t)workload->bytes + workload->keys * FRAMING_PER_KEY;
    return workload->ppn * (rank_size + FRAMING_PER_RANK);
}

/* Frees `blob`, and returns the offset of its end. */
static uint64_t write_at(int fd, uint64_t offset, pmix_byte_object_t blob)
{
    if (pwrite(fd, blob.bytes, blob.size, (off_t)offset) != (ssize_t)blob.size)
        err(1, "storing the other nodes' data");
    free(blob.bytes);
    return offset + blob.size;
}

static void write_replies(const struct workload *workload, const struct layout *layout, int fd)
{
    uint32_t size = layout->geometry.size, stride = workload_get_peer_stride(workload);
    bool *is_requested = allocate_zeroed(size, sizeof(*is_requested));
    for (uint32_t i = 0; i < layout_get_local_size(layout, 0); i++)
        for (uint64_t peer = workload_get_peer_count(workload); peer > 0; peer--)
            is_requested[(layout_get_local_ranks(layout, 0)[i] + peer * stride) % size] = true;

    uint64_t *offsets = allocate_zeroed(size + 1, sizeof(*offsets));
    offsets[0] = (size + 1) * sizeof(*offsets);
    for (pmix_rank_t rank = 0; rank < size; rank++)
        offsets[rank + 1] = is_requested[rank]
                                ? write_at(fd, offsets[rank], create_rank_blob(workload, rank))
                                : offsets[rank];
    write_at(fd, 0, (pmix_byte_object_t){(char *)offsets, offsets[0]});
    free(is_requested);
}

static void write_fences(const struct workload *workload, const struct layout *layout, int fd)
{
    uint64_t *offsets = allocate_zeroed(FENCE_KINDS + 1, sizeof(*offsets));
    offsets[0] = (FENCE_KINDS + 1) * sizeof(*offsets);
    for (unsigned repeated = 0; repeated < FENCE_KINDS; repeated++) {
        uint64_t end = offsets[repeated] + get_local_blob_capacity(workload);
        for (uint32_t node = 1; node < workload->nodes; node++)
            end = write_at(fd, end,
                           create_node_blob(workload, BENCH_NSPACE,
                                            layout_get_local_ranks(layout, node),
                                            layout_get_local_size(layout, node), repeated));
        offsets[repeated + 1] = end;
    }
    if (ftruncate(fd, (off_t)offsets[FENCE_KINDS]) != 0)
        err(1, "storing the other nodes' data");
    write_at(fd, 0, (pmix_byte_object_t){(char *)offsets, offsets[0]});
}

void remote_synthesize(const struct workload *workload, const char *tmpdir, int fd)
{
    static pmix_server_module_t no_upcalls;
    server_start(&(struct server_config){.tmpdir = tmpdir, .gds = "hash"}, &no_upcalls);
    struct layout layout = layout_create(workload_get_geometry(workload));
    if (workload->get == GET_DIRECT)
        write_replies(workload, &layout, fd);
    else
        write_fences(workload, &layout, fd);
    layout_destroy(&layout);
}

static void release_nothing(void *)
{
}

static bool is_collecting(const pmix_info_t *info, size_t info_count)
{
    for (size_t i = 0; i < info_count; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_COLLECT_DATA))
            return PMIX_INFO_TRUE(&info[i]);
    return false;
}

static pmix_status_t on_fence(const pmix_proc_t *, size_t, const pmix_info_t *info,
                              size_t info_count, char *bytes, size_t size,
                              pmix_modex_cbfunc_t callback, void *data)
{
    if (!is_collecting(info, info_count)) {
        callback(PMIX_SUCCESS, nullptr, 0, data, free, bytes);
        return PMIX_SUCCESS;
    }
    size_t capacity = get_local_blob_capacity(&remote.workload);
    EXPECT(size <= capacity, "this node's blob has %zu bytes, but the capacity is %zu", size,
           capacity);
    static unsigned fence_count;
    const uint64_t *offset =
        (const uint64_t *)remote.bytes + (fence_count++ > 0 && FENCE_KINDS > 1);
    char *blob = remote.bytes + offset[0] + capacity - size;
    if (size > 0)
        memcpy(blob, bytes, size);
    free(bytes);
    callback(PMIX_SUCCESS, blob, remote.bytes + offset[1] - blob, data, release_nothing, nullptr);
    return PMIX_SUCCESS;
}

/* After a collecting fence the node has all data, so a request indicates a bug in the backend. */
static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t *, size_t,
                                     pmix_modex_cbfunc_t callback, void *data)
{
    if (remote.workload.get != GET_DIRECT ||
        proc->rank >= workload_get_geometry(&remote.workload).size)
        return PMIX_ERR_NOT_FOUND;
    const uint64_t *offset = (const uint64_t *)remote.bytes + proc->rank;
    callback(PMIX_SUCCESS, remote.bytes + offset[0], offset[1] - offset[0], data, release_nothing,
             nullptr);
    return PMIX_SUCCESS;
}

pmix_server_module_t *remote_open(const struct workload *workload, int fd)
{
    static pmix_server_module_t upcalls = {.fence_nb = on_fence, .direct_modex = on_direct_modex};
    remote.workload = *workload;
    remote.size = lseek(fd, 0, SEEK_END);
    remote.bytes =
        mmap(nullptr, remote.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (remote.bytes == MAP_FAILED)
        err(1, "mapping the other nodes' data");
    close(fd);
    return &upcalls;
}

void remote_unmap_pages(void)
{
    madvise(remote.bytes, remote.size, MADV_DONTNEED);
}
