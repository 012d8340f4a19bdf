#include "gds/libpmix/workarounds/incomplete_fence.h"

#include "gds/abi/buffer.h"
#include "gds/libpmix/private.h"

static struct {
    pmix_server_fencenb_fn_t host_fence_nb;
    bool (*is_data_incomplete)(const char *nspace);
} state;

static bool pack_contents(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                          const struct pshm_buffer *contents)
{
    const pmix_byte_object_t bytes = pshm_buffer_get_unread(contents);

    return pshm_buffer_pack(buffer, bfrops, &bytes, PMIX_BYTE_OBJECT) == PMIX_SUCCESS;
}

/* The format is that of gds/libpmix/modex.c. False if there is no memory. */
static bool overwrite_with_empty_part(char *part, size_t *size)
{
    static_assert(PMIX_COLLECT_NO == 0, "before 6.0 this byte is a set of flags, all clear");
    const uint8_t collect_type = PMIX_COLLECT_NO;
    const bool is_compressed = false;
    const struct pshm_bfrops bfrops = pshm_peer_get_bfrops(pmix_globals.mypeer);
    PSHM_AUTO_BUFFER struct pshm_buffer header = {};
    PSHM_AUTO_BUFFER struct pshm_buffer wrapper = {};
    PSHM_AUTO_BUFFER struct pshm_buffer result = {};
    bool is_packed = pshm_buffer_pack(&header, &bfrops, &collect_type, PMIX_BYTE) == PMIX_SUCCESS;

    if (is_packed && PSHM_SINCE(6, 0, 0))
        is_packed =
            pshm_buffer_pack(&wrapper, &bfrops, &is_compressed, PMIX_BOOL) == PMIX_SUCCESS &&
            pack_contents(&wrapper, &bfrops, &header);
    if (!is_packed || !pack_contents(&result, &bfrops, PSHM_SINCE(6, 0, 0) ? &wrapper : &header))
        return false;

    const pmix_byte_object_t bytes = pshm_buffer_get_unread(&result);
    if (bytes.size > *size)
        return false;
    memcpy(part, bytes.bytes, bytes.size);
    *size = bytes.size;
    return true;
}

/* The node still takes part, or the others would wait for it. */
static pmix_status_t filter_fence_nb(const pmix_proc_t procs[], size_t proc_count,
                                     const pmix_info_t info[], size_t info_count, char *data,
                                     size_t size, pmix_modex_cbfunc_t callback, void *context)
{
    bool is_incomplete = false;

    for (size_t i = 0; size > 0 && !is_incomplete && i < proc_count; i++)
        if (i == 0 || strcmp(procs[i].nspace, procs[i - 1].nspace) != 0)
            is_incomplete = state.is_data_incomplete(procs[i].nspace);
    if (is_incomplete && !overwrite_with_empty_part(data, &size))
        return PMIX_ERR_NOMEM;
    return state.host_fence_nb(procs, proc_count, info, info_count, data, size, callback, context);
}

void pshm_incomplete_fence_start(bool (*is_data_incomplete)(const char *nspace))
{
    state.is_data_incomplete = is_data_incomplete;
    state.host_fence_nb = pmix_host_server.fence_nb;
    if (state.host_fence_nb)
        pmix_host_server.fence_nb = filter_fence_nb;
}

void pshm_incomplete_fence_stop(void)
{
    if (pmix_host_server.fence_nb == filter_fence_nb)
        pmix_host_server.fence_nb = state.host_fence_nb;
}

pmix_server_fencenb_fn_t pshm_get_host_fence(void)
{
    return state.host_fence_nb;
}
