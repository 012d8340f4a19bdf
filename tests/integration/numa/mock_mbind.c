/* Preloaded: reports two NUMA nodes, so that the server sets a memory policy on any system. Every
 * mbind() fails with the errno in $MBIND_ERRNO. */
#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED [[gnu::visibility("default")]]

EXPORTED int numa_available(void)
{
    return 0;
}

EXPORTED int numa_max_node(void)
{
    return 1;
}

EXPORTED long mbind(void *, unsigned long, int, const unsigned long *, unsigned long, unsigned)
{
    const char *error = getenv("MBIND_ERRNO");

    fputs("mock mbind failed\n", stderr);
    errno = error ? (int)strtol(error, nullptr, 10) : EPERM;
    return -1;
}
