#include "tests/support/usage.h"

#include <dirent.h>
#include <err.h>
#include <malloc.h>
#include <stdio.h>

static size_t get_heap_usage(void)
{
#ifdef __SANITIZE_ADDRESS__
    extern size_t __sanitizer_get_current_allocated_bytes(void);
    return __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
}

struct usage get_own_usage(void)
{
    struct usage usage = {.heap = get_heap_usage()};
    DIR *descriptors = opendir("/proc/self/fd");
    FILE *mappings = fopen("/proc/self/maps", "re");
    if (!descriptors || !mappings)
        err(1, "reading /proc/self");
    while (readdir(descriptors))
        usage.descriptors++;
    for (int character; (character = getc(mappings)) != EOF;)
        usage.mappings += character == '\n';
    closedir(descriptors);
    fclose(mappings);
    return usage;
}
