/* Selection of a job's NUMA policy. */
#pragma once

#include <hwloc.h>

#include "shmem/numa/mode.h"

/* Returns an MPOL_* mode and sets `nodes` to its nodeset. `cpus` is the cpuset of the job's
 * ranks. */
int pshm_choose_placement(hwloc_topology_t topology, enum pshm_numa_mode mode,
                          hwloc_const_cpuset_t cpus, hwloc_nodeset_t nodes);
