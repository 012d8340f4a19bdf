/* Release of memory and descriptors at the end of a scope. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define PSHM_CLEANUP(function) [[gnu::cleanup(function)]]
#define PSHM_AUTO_FREE PSHM_CLEANUP(pshm_free_variable)
#define PSHM_AUTO_CLOSE PSHM_CLEANUP(pshm_close_variable)

/* Moves ownership: evaluates to the value of `variable`, and sets it to `empty_value`. */
#define PSHM_TAKE(variable, empty_value)      \
    ({                                        \
        typeof(variable) value_ = (variable); \
        (variable) = (empty_value);           \
        value_;                               \
    })

static inline void pshm_free_variable(void *variable)
{
    free(*(void **)variable);
}

static inline void pshm_close_variable(int *fd)
{
    int saved_errno = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}
