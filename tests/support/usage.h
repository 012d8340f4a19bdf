/* The resource usage of the calling process, for leak tests. */
#pragma once

#include <stddef.h>

struct usage {
    size_t descriptors, mappings;
    size_t heap; /* bytes allocated and not freed */
};

struct usage get_own_usage(void);
