/* A value outside the segment. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "shmem/format/format.h"

/* A value that the reader returns owns its bytes. The writer only borrows them. */
struct pshm_value {
    union {
        uint64_t scalar; /* PSHM_ENCODING_INLINE: the scalar, zero-extended */
        void *bytes;     /* otherwise; NULL if the size is 0 */
    };
    uint32_t size;
    uint16_t type;
    uint8_t encoding;
};

static inline bool pshm_value_has_bytes(const struct pshm_value *value)
{
    return value->encoding != PSHM_ENCODING_INLINE && value->size > 0;
}

static inline bool pshm_value_equal(const struct pshm_value *a, const struct pshm_value *b)
{
    if (a->type != b->type || a->encoding != b->encoding || a->size != b->size)
        return false;
    if (a->encoding == PSHM_ENCODING_INLINE)
        return a->scalar == b->scalar;
    return a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* Replaces borrowed bytes with an owned copy. Returns false if allocation fails. */
static inline bool pshm_value_own(struct pshm_value *value)
{
    if (value->encoding == PSHM_ENCODING_INLINE || !value->bytes)
        return true;

    void *copy = malloc(value->size);
    value->bytes = copy ? memcpy(copy, value->bytes, value->size) : nullptr;
    return copy != nullptr;
}

static inline void pshm_value_clear(struct pshm_value *value)
{
    if (value->encoding != PSHM_ENCODING_INLINE)
        free(value->bytes);
    *value = (struct pshm_value){};
}

/* Whether a packed value is in the bfrops format "v3". That starts with a big-endian count or type,
 * and the later formats with a varint that is not 0. */
static inline bool pshm_is_v3_packed(const struct pshm_value *value)
{
    return value->size > 0 && *(const uint8_t *)value->bytes == 0;
}

/* These bfrops formats differ only in the types that they have. */
static inline bool pshm_is_varint_format(const char *name)
{
    return strcmp(name, "v4") == 0 || strcmp(name, "v41") == 0 || strcmp(name, "v51") == 0 ||
           strcmp(name, "v61") == 0;
}
