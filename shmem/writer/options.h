/* The size limit and the page policy of a segment. */
#pragma once

#include <stdint.h>

#include "shmem/numa/page_policy.h"

struct pshm_writer_options {
    uint64_t max_size; /* 0 for no limit */
    /* Both NULL, or a policy that outlives the writer. */
    const struct pshm_page_policy_operations *policy_operations;
    struct pshm_page_policy *policy;
};
