/* The page policy selects the NUMA nodes of a segment's pages, and prefaults them for the writer.
 * It is a separate shared object, so that only servers load libnuma and liburing. It affects
 * performance only, never correctness. It is not thread-safe. */
#pragma once

#include <stddef.h>
#include <sys/prctl.h>
#include <sys/types.h>

#include "shmem/numa/mode.h"

#define PSHM_PAGE_POLICY_FILE "pmix_shm_pages.so"
#define PSHM_PAGE_POLICY_SYMBOL "pshm_page_policy_operations_1"

struct hwloc_topology;
struct pshm_page_policy;

/* An incompatible change needs a new version suffix in PSHM_PAGE_POLICY_SYMBOL. */
struct pshm_page_policy_operations {
    /* `topology` must outlive the policy; if it is NULL, the policy loads one when needed. Returns
     * NULL if allocation fails. */
    struct pshm_page_policy *(*create)(enum pshm_numa_mode mode, bool use_io_uring,
                                       struct hwloc_topology *topology);
    /* Records the CPU binding of process `pid`. Returns true if that extends the readers'
     * cpuset. */
    bool (*add_reader)(struct pshm_page_policy *policy, pid_t pid);
    /* Applies the NUMA policy to the unallocated pages of the range. */
    void (*apply)(struct pshm_page_policy *policy, void *start, size_t length);
    /* Prefaults the range asynchronously, on a kernel thread. */
    void (*prefault)(struct pshm_page_policy *policy, void *start, size_t length);
    /* Waits for all prefault() requests, and closes the io_uring. */
    void (*drain)(struct pshm_page_policy *policy);
    void (*destroy)(struct pshm_page_policy *policy);
};

extern const struct pshm_page_policy_operations pshm_page_policy_operations_1;

/* A seccomp filter may kill the process on mbind() or io_uring_setup(), and cannot be queried. A
 * process that has one calls neither. */
static inline bool pshm_has_seccomp_filter(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}
