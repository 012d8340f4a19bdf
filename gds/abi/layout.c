#include "gds/abi/layout.h"

#include <stdatomic.h>

struct pshm_layout pshm_layout;

static _Atomic int32_t *get_reference_count(void *object)
{
    return &PSHM_MEMBER(object, pshm_layout.class_offset + PSHM_WORD_SIZE, _Atomic int32_t);
}

static void run_constructors(void *object,
                             const struct pshm_class *class) // NOLINT(misc-no-recursion)
{
    if (class->parent)
        run_constructors(object, class->parent);
    if (class->construct)
        class->construct(object);
}

void pshm_object_construct(void *object, struct pshm_class *class)
{
    pshm_libpmix.initialize_class(class);
    memcpy(object, pshm_layout.header, pshm_layout.object_size);
    PSHM_MEMBER(object, pshm_layout.class_offset, struct pshm_class *) = class;
    run_constructors(object, class);
}

void pshm_object_destruct(void *object)
{
    for (const struct pshm_class *class = pshm_object_get_class(object); class;
         class = class->parent)
        if (class->destruct)
            class->destruct(object);
}

void *pshm_object_create(struct pshm_class *class)
{
    void *object = calloc(1, class->size);

    if (object)
        pshm_object_construct(object, class);
    return object;
}

void pshm_object_retain(void *object)
{
    ++*get_reference_count(object);
}

void pshm_object_release(void *object)
{
    if (--*get_reference_count(object) > 0)
        return;
    pshm_object_destruct(object);
    free(object);
}

size_t pshm_find_pointer(const void *container, size_t size, size_t start, const void *pointer)
{
    for (size_t offset = start; offset + PSHM_WORD_SIZE <= size; offset += PSHM_WORD_SIZE)
        if (PSHM_MEMBER(container, offset, void *) == pointer)
            return offset;
    return SIZE_MAX;
}

size_t pshm_find_embedded(const void *container, size_t size, size_t start,
                          const struct pshm_class *class)
{
    size_t offset = pshm_find_pointer(container, size, start + pshm_layout.class_offset, class);

    return offset == SIZE_MAX || offset - pshm_layout.class_offset + class->size > size
               ? SIZE_MAX
               : offset - pshm_layout.class_offset;
}
