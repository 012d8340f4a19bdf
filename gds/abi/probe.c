#include "gds/abi/probe.h"

#include <stdcountof.h>

#include "gds/abi/layout.h"
#include "gds/abi/process.h"

/* The first member of a live object in a debug build. */
constexpr uint64_t DEBUG_MAGIC = 0xdeafbeeddeafbeed;

static bool check_class_sizes(void)
{
    const struct pshm_libpmix *library = &pshm_libpmix;
    size_t object_size = library->object_class->size;
    size_t item_size = library->item_class->size;

    return object_size <= sizeof(pshm_layout.header) &&
           item_size >= object_size + 2 * PSHM_WORD_SIZE &&
           item_size <= object_size + 4 * PSHM_WORD_SIZE &&
           library->list_class->size == object_size + item_size + PSHM_WORD_SIZE &&
           library->list_class->size <= sizeof(struct pshm_kvs) &&
           library->kval_class->size == item_size + 2 * PSHM_WORD_SIZE &&
           library->buffer_class->size == object_size + 6 * PSHM_WORD_SIZE &&
           library->buffer_class->size <= sizeof(struct pshm_buffer);
}

/* This process's peer is the template of new objects: it is on the heap, and nothing locks it. */
static bool learn_object_header(void)
{
    const void *peer = pshm_get_own_peer();
    struct pshm_layout *layout = &pshm_layout;

    layout->object_size = pshm_libpmix.object_class->size;
    layout->item_size = pshm_libpmix.item_class->size;
    layout->class_offset =
        pshm_find_pointer(peer, layout->object_size - PSHM_WORD_SIZE, 0, pshm_libpmix.peer_class);
    if (layout->class_offset == SIZE_MAX)
        return false;
    layout->is_debug = PSHM_MEMBER(peer, 0, uint64_t) == DEBUG_MAGIC;
    memcpy(layout->header, peer, layout->object_size);
    PSHM_MEMBER(layout->header, layout->class_offset + PSHM_WORD_SIZE, int32_t) =
        1; /* references */
    return true;
}

/* The personality follows the namespace's list of ranks, and from 7.0 one more list. Then comes the
 * epilog, whose user and group ids precede a list. */
static bool learn_nspace(void)
{
    const void *nspace = PSHM_MEMBER(pshm_get_own_peer(), pshm_layout.object_size, void *);
    const struct pshm_class *list = pshm_libpmix.list_class;
    size_t size = pshm_libpmix.nspace_class->size;

    if (!nspace || pshm_object_get_class(nspace) != pshm_libpmix.nspace_class)
        return false;

    /* libpmix's own objects have uninitialised words, and valgrind reports each comparison. */
    void *zeroed = pshm_object_create(pshm_libpmix.nspace_class);
    if (!zeroed)
        return false;

    size_t ranks = pshm_find_embedded(zeroed, size, pshm_layout.object_size, list);
    size_t personality = ranks + (pshm_is_since(7, 0, 0) ? 2 : 1) * list->size;
    size_t epilog_list =
        ranks == SIZE_MAX ? SIZE_MAX : pshm_find_embedded(zeroed, size, personality, list);
    pshm_object_release(zeroed);
    pshm_layout.nspace_personality = personality;
    return epilog_list == personality + (pshm_is_since(4, 0, 0) ? 5 : 6) * PSHM_WORD_SIZE;
}

/* The number of words between the buffer and the list, and after the list, identifies the members
 * that request.h reads. */
static bool learn_request(void)
{
    size_t size = pshm_libpmix.request_class->size;
    void *request = pshm_object_create(pshm_libpmix.request_class);

    if (!request)
        return false;
    pshm_layout.request_buffer =
        pshm_find_embedded(request, size, pshm_layout.object_size, pshm_libpmix.buffer_class);
    pshm_layout.request_list =
        pshm_find_embedded(request, size, pshm_layout.object_size, pshm_libpmix.list_class);
    pshm_object_release(request);

    size_t middle_count = pshm_is_since(6, 1, 0) ? 18 : pshm_is_since(4, 0, 0) ? 15 : 14;
    size_t tail_count = pshm_is_since(4, 0, 0) ? 5 : 1;
    return pshm_layout.request_list == pshm_layout.request_buffer +
                                           pshm_libpmix.buffer_class->size +
                                           middle_count * PSHM_WORD_SIZE &&
           size == pshm_layout.request_list + pshm_libpmix.list_class->size +
                       tail_count * PSHM_WORD_SIZE;
}

bool pshm_learn_layout(struct pshm_error *error)
{
    static const struct {
        bool (*learn)(void);
        const char *subject;
    } steps[] = {
        {check_class_sizes, "pmix_list_t"},     {pshm_has_expected_globals, "pmix_globals"},
        {learn_object_header, "pmix_object_t"}, {learn_nspace, "pmix_namespace_t"},
        {learn_request, "pmix_cb_t"},
    };

    for (size_t i = 0; i < countof(steps); i++)
        if (!steps[i].learn())
            return pshm_fail(error, false, "libpmix %s has an unknown layout of %s",
                             pshm_libpmix.version_text, steps[i].subject);
    return true;
}
