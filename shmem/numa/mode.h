/* The values of gds_shmem_numa. */
#pragma once

enum pshm_numa_mode {
    PSHM_NUMA_AUTO,
    PSHM_NUMA_INTERLEAVE,
    PSHM_NUMA_LOCAL,
    PSHM_NUMA_NONE
};
