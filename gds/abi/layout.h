/* The offsets of the members of libpmix's private structures. They differ between releases, between
 * debug and normal builds, and with the size of libevent's structures. */
#pragma once

#include "gds/abi/library.h"

/* The member of type `type` at `offset` in `object`. */
#define PSHM_MEMBER(object, offset, type) (*(typeof(type) *)((char *)(object) + (offset)))

constexpr size_t PSHM_WORD_SIZE = sizeof(void *);

struct pshm_layout {
    size_t object_size; /* of the header that starts every object */
    size_t item_size;   /* of the header that starts every element of a list */
    size_t class_offset;
    bool is_debug; /* objects and lists then have members that libpmix asserts on */
    alignas(void *) char header[192]; /* of a new object, but for its class */

    size_t nspace_personality; /* in pmix_namespace_t */
    size_t request_buffer;     /* in pmix_cb_t, which records a get or a fetch */
    size_t request_list;
};

extern struct pshm_layout pshm_layout;

/* The offset of the first word at `start` or later that equals `pointer`, or SIZE_MAX. */
size_t pshm_find_pointer(const void *container, size_t size, size_t start, const void *pointer);
/* The offset of the first object of `class` that is embedded in the `size` bytes of `container` at
 * `start` or later, or SIZE_MAX. */
size_t pshm_find_embedded(const void *container, size_t size, size_t start,
                          const struct pshm_class *class);

/* These have the effects of PMIX_CONSTRUCT, PMIX_DESTRUCT, PMIX_NEW, PMIX_RETAIN and PMIX_RELEASE.
 */
void pshm_object_construct(void *object, struct pshm_class *class);
void pshm_object_destruct(void *object);
void *pshm_object_create(struct pshm_class *class);
void pshm_object_retain(void *object);
void pshm_object_release(void *object);

static inline const struct pshm_class *pshm_object_get_class(const void *object)
{
    return PSHM_MEMBER(object, pshm_layout.class_offset, struct pshm_class *);
}
