/* Dynamic arrays. */
#pragma once

#include <errno.h>
#include <stdlib.h>

/* Ensures a `capacity` of at least `count` elements. Evaluates to 0, or to -ENOMEM with the array
 * unchanged. */
#define PSHM_RESERVE(array, capacity, count)                                      \
    ({                                                                            \
        size_t count_ = (count);                                                  \
        int result_ = 0;                                                          \
        if (count_ > (capacity)) {                                                \
            void *resized_ = reallocarray((array), 2 * count_, sizeof(*(array))); \
            if (resized_) {                                                       \
                (array) = resized_;                                               \
                (capacity) = 2 * count_;                                          \
            } else {                                                              \
                result_ = -ENOMEM;                                                \
            }                                                                     \
        }                                                                         \
        result_;                                                                  \
    })
