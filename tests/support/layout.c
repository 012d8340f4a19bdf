#include "tests/support/layout.h"

#include "tests/support/support.h"

#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>

const char *const distribution_names[] = {"block", "cyclic", "irregular", nullptr};

static void distribute_irregularly(struct job_geometry geometry, uint32_t *node_by_rank)
{
    uint64_t random_state = mix_seed(geometry.seed);
    for (uint32_t rank = geometry.nodes; rank < geometry.size; rank++)
        if (geometry.nodes > 1 && node_by_rank[rank] != 0)
            node_by_rank[rank] = 1 + mix_seed(random_state++) % (geometry.nodes - 1);
    for (uint32_t remaining = geometry.size; remaining > 1; remaining--) {
        uint32_t other = mix_seed(random_state++) % remaining, node = node_by_rank[other];
        node_by_rank[other] = node_by_rank[remaining - 1];
        node_by_rank[remaining - 1] = node;
    }
}

struct layout layout_create(struct job_geometry geometry)
{
    EXPECT(geometry.nodes > 0 && geometry.size >= geometry.nodes && geometry.size >= geometry.apps,
           "%u ranks are too few for %u nodes and %u apps", geometry.size, geometry.nodes,
           geometry.apps);
    struct layout layout = {
        .geometry = geometry,
        .node_by_rank = allocate_zeroed(geometry.size, sizeof(*layout.node_by_rank)),
        .local_rank = allocate_zeroed(geometry.size, sizeof(*layout.local_rank)),
        .by_node = allocate_zeroed(geometry.size, sizeof(*layout.by_node)),
        .node_start = allocate_zeroed(geometry.nodes + 1, sizeof(*layout.node_start)),
    };
    for (uint32_t rank = 0; rank < geometry.size; rank++)
        layout.node_by_rank[rank] = geometry.distribution == DISTRIBUTION_BLOCK
                                        ? (uint64_t)rank * geometry.nodes / geometry.size
                                        : rank % geometry.nodes;
    if (geometry.distribution == DISTRIBUTION_IRREGULAR)
        distribute_irregularly(geometry, layout.node_by_rank);

    for (uint32_t rank = 0; rank < geometry.size; rank++)
        layout.local_rank[rank] = layout.node_start[layout.node_by_rank[rank] + 1]++;
    for (uint32_t node = 0; node < geometry.nodes; node++)
        layout.node_start[node + 1] += layout.node_start[node];
    for (uint32_t rank = 0; rank < geometry.size; rank++)
        layout.by_node[layout.node_start[layout.node_by_rank[rank]] + layout.local_rank[rank]] =
            rank;
    return layout;
}

void layout_destroy(struct layout *layout)
{
    free(layout->node_by_rank);
    free(layout->local_rank);
    free(layout->by_node);
    free(layout->node_start);
}

uint32_t layout_get_local_size(const struct layout *layout, uint32_t node)
{
    return node < layout->geometry.nodes ? layout->node_start[node + 1] - layout->node_start[node]
                                         : 0;
}

const pmix_rank_t *layout_get_local_ranks(const struct layout *layout, uint32_t node)
{
    return layout->by_node + (node < layout->geometry.nodes ? layout->node_start[node] : 0);
}

uint32_t layout_get_app(const struct layout *layout, pmix_rank_t rank)
{
    return (uint64_t)rank * layout->geometry.apps / layout->geometry.size;
}

pmix_rank_t layout_get_app_leader(const struct layout *layout, uint32_t app)
{
    return ((uint64_t)app * layout->geometry.size + layout->geometry.apps - 1) /
           layout->geometry.apps;
}

struct hostname get_hostname(uint32_t node)
{
    struct hostname name;
    snprintf(name.text, sizeof(name.text), "node%u", node);
    return name;
}

char *format_geometry(struct job_geometry geometry)
{
    return format_string("%u %u %u %u %u", geometry.nodes, geometry.size, geometry.apps,
                         geometry.seed, geometry.distribution);
}

struct job_geometry read_geometry_variable(void)
{
    char *text = getenv(GEOMETRY_VARIABLE);
    EXPECT(text, "%s is not set: run this program under pmix-host", GEOMETRY_VARIABLE);
    uint32_t fields[5];
    for (size_t i = 0; i < countof(fields); i++)
        fields[i] = strtoul(text, &text, 10);
    return (struct job_geometry){fields[0], fields[1], fields[2], fields[3], fields[4]};
}
