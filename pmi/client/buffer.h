/* A caller's buffer for a string. */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "pmi/wire/message.h"

struct pshm_buffer {
    char *text;
    int capacity; /* at least 1 */
    int length;   /* of the whole result */
};

/* Records the length of a result that has been copied, and reports whether it was truncated. */
static inline int pshm_buffer_set_length(struct pshm_buffer *buffer, size_t length)
{
    buffer->length = (int)length;
    return buffer->length < buffer->capacity ? PSHM_PMI_SUCCESS : PSHM_PMI_ERR_INVALID_LENGTH;
}

/* Copies as much of `string` as fits before a NUL. */
static inline int pshm_buffer_set(struct pshm_buffer *buffer, const char *string)
{
    size_t length = strlen(string);

    *(char *)mempcpy(buffer->text, string, MIN(length, (size_t)buffer->capacity - 1)) = '\0';
    return pshm_buffer_set_length(buffer, length);
}

static inline int pshm_check_buffer(const char *text, int capacity)
{
    if (!text)
        return PSHM_PMI_ERR_INVALID_ARG;
    return capacity > 0 ? PSHM_PMI_SUCCESS : PSHM_PMI_ERR_INVALID_LENGTH;
}

/* Both of the above, for arguments that have not been validated. */
static inline int pshm_copy_result(char *text, int capacity, const char *string)
{
    return pshm_check_buffer(text, capacity)
               ?: pshm_buffer_set(&(struct pshm_buffer){.text = text, .capacity = capacity},
                                  string);
}
