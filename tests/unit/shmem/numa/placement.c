/* The NUMA policy for each mode, on several synthetic topologies. */
#include "shmem/numa/placement.h"

#include <numaif.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdcountof.h>
#include <stdint.h>

#include <cmocka.h>

#define ONE_NODE "package:1 [numa] core:4 pu:1"
#define TWO_NODES "package:2 [numa] core:4 pu:1"
#define FOUR_NODES "package:2 l3:2 [numa] core:2 pu:1"
/* CPUs 0, 2, 4 and 6 are on the first node. */
#define ALTERNATING_CPUS "package:2 [numa] pu:4(indexes=0,2,4,6,1,3,5,7)"
#define SPARSE_NODES "package:2 [numa(indexes=8,200)] pu:4"
/* Each package has DRAM and then a second memory tier. */
#define TWO_TIERS "package:2 [numa] [numa] pu:4"
/* Node 2 is attached to the whole machine, as a CXL expander is. */
#define FAR_MEMORY "[numa] package:2 [numa] pu:4"

static struct test_case {
    const char *name;
    const char *synthetic_topology;
    const char *allowed_nodes; /* NULL for all */
    enum pshm_numa_mode mode;
    const char *cpus;
    int expected_policy;
    const char *expected_nodes;
} test_cases[] = {
    {"auto on one node", ONE_NODE, nullptr, PSHM_NUMA_AUTO, "0-3", MPOL_PREFERRED, "0"},
    {"auto, first node", TWO_NODES, nullptr, PSHM_NUMA_AUTO, "1", MPOL_PREFERRED, "0"},
    {"auto, second node", TWO_NODES, nullptr, PSHM_NUMA_AUTO, "4-7", MPOL_PREFERRED, "1"},
    {"auto, both nodes", TWO_NODES, nullptr, PSHM_NUMA_AUTO, "3-4", MPOL_INTERLEAVE, "0-1"},
    {"auto, some nodes", FOUR_NODES, nullptr, PSHM_NUMA_AUTO, "2,7", MPOL_INTERLEAVE, "1,3"},
    {"auto, no CPUs", TWO_NODES, nullptr, PSHM_NUMA_AUTO, "", MPOL_DEFAULT, ""},
    {"auto, unknown CPUs", TWO_NODES, nullptr, PSHM_NUMA_AUTO, "64-65", MPOL_DEFAULT, ""},
    {"auto, odd CPUs", ALTERNATING_CPUS, nullptr, PSHM_NUMA_AUTO, "1,3", MPOL_PREFERRED, "1"},
    {"auto, sparse nodes", SPARSE_NODES, nullptr, PSHM_NUMA_AUTO, "5", MPOL_PREFERRED, "200"},
    {"auto, two memory tiers", TWO_TIERS, nullptr, PSHM_NUMA_AUTO, "4-7", MPOL_PREFERRED, "2"},
    {"auto, far memory", FAR_MEMORY, nullptr, PSHM_NUMA_AUTO, "0-7", MPOL_INTERLEAVE, "0-1"},
    {"auto, one node allowed", TWO_NODES, "1", PSHM_NUMA_AUTO, "0-7", MPOL_PREFERRED, "1"},
    {"auto, local node disallowed", TWO_NODES, "1", PSHM_NUMA_AUTO, "0", MPOL_DEFAULT, ""},
    {"interleave", FOUR_NODES, nullptr, PSHM_NUMA_INTERLEAVE, "0", MPOL_INTERLEAVE, "0-3"},
    {"interleave on one node", ONE_NODE, nullptr, PSHM_NUMA_INTERLEAVE, "0", MPOL_PREFERRED, "0"},
    {"interleave, two memory tiers", TWO_TIERS, nullptr, PSHM_NUMA_INTERLEAVE, "0", MPOL_INTERLEAVE,
     "0,2"},
    {"interleave, allowed", FOUR_NODES, "1-2", PSHM_NUMA_INTERLEAVE, "0", MPOL_INTERLEAVE, "1-2"},
    {"local", TWO_NODES, nullptr, PSHM_NUMA_LOCAL, "0-7", MPOL_LOCAL, ""},
    {"none", TWO_NODES, nullptr, PSHM_NUMA_NONE, "0-7", MPOL_DEFAULT, ""},
};

static hwloc_bitmap_t parse_set(const char *list)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();

    assert_int_equal(hwloc_bitmap_list_sscanf(set, list), 0);
    return set;
}

static hwloc_topology_t load_topology(const struct test_case *test_case)
{
    hwloc_topology_t topology;

    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, test_case->synthetic_topology), 0);
    assert_int_equal(hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    if (test_case->allowed_nodes) {
        hwloc_nodeset_t allowed = parse_set(test_case->allowed_nodes);

        assert_int_equal(hwloc_topology_allow(topology, nullptr, allowed, HWLOC_ALLOW_FLAG_CUSTOM),
                         0);
        hwloc_bitmap_free(allowed);
    }
    return topology;
}

static void test_placement(void **state)
{
    const struct test_case *test_case = *state;
    hwloc_topology_t topology = load_topology(test_case);
    hwloc_cpuset_t cpus = parse_set(test_case->cpus);
    hwloc_nodeset_t nodes = hwloc_bitmap_alloc_full(); /* the function must clear it */
    char actual_nodes[64];

    assert_int_equal(pshm_choose_placement(topology, test_case->mode, cpus, nodes),
                     test_case->expected_policy);
    hwloc_bitmap_list_snprintf(actual_nodes, sizeof(actual_nodes), nodes);
    assert_string_equal(actual_nodes, test_case->expected_nodes);
    hwloc_bitmap_free(nodes);
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);
}

int main(void)
{
    struct CMUnitTest tests[countof(test_cases)];

    for (size_t i = 0; i < countof(test_cases); i++)
        tests[i] = (struct CMUnitTest){.name = test_cases[i].name,
                                       .test_func = test_placement,
                                       .initial_state = &test_cases[i]};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
