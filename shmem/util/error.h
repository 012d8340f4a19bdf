/* Functions return a negative errno. Where that does not identify the cause, the function that
 * detects it also sets a message in a struct pshm_error, which its callers propagate. */
#pragma once

#include <errno.h>
#include <string.h>

struct pshm_error {
    char text[256];
};

[[gnu::format(printf, 2, 3)]] void pshm_error_set(struct pshm_error *error, const char *format,
                                                  ...);

/* Sets the message and evaluates to `code`. */
#define pshm_fail(error, code, ...)           \
    ({                                        \
        auto code_ = (code);                  \
        pshm_error_set((error), __VA_ARGS__); \
        code_;                                \
    })

/* Sets the message to "ACTION: " and strerror(errno), and returns -errno. */
static inline int pshm_fail_errno(struct pshm_error *error, const char *action)
{
    int code = -errno;

    return pshm_fail(error, code < 0 ? code : -EIO, "%s: %s", action, strerror(-code));
}
