/* Which rank of a job runs on which simulated node. */
#pragma once

#include <pmix.h>
#include <stdint.h>

enum distribution {
    DISTRIBUTION_BLOCK,
    DISTRIBUTION_CYCLIC,
    /* Seeded: ranks are shuffled, and every node but the first gets a random share of them. */
    DISTRIBUTION_IRREGULAR,
};
extern const char *const distribution_names[];

struct job_geometry {
    uint32_t nodes;
    uint32_t size; /* at least `nodes` */
    uint32_t apps; /* equal runs of consecutive ranks */
    uint32_t seed;
    enum distribution distribution;
};

struct layout {
    struct job_geometry geometry;
    uint32_t *node_by_rank; /* by rank */
    uint16_t *local_rank;   /* by rank */
    pmix_rank_t *by_node;   /* the ranks, sorted by node */
    uint32_t *node_start;   /* each node's first index in by_node, and then the job's size */
    const char *map_domain; /* of the names in PMIX_NODE_MAP, or NULL */
};

struct layout layout_create(struct job_geometry geometry);
void layout_destroy(struct layout *layout);

uint32_t layout_get_local_size(const struct layout *layout, uint32_t node);
const pmix_rank_t *layout_get_local_ranks(const struct layout *layout, uint32_t node);
uint32_t layout_get_app(const struct layout *layout, pmix_rank_t rank);
/* Returns the job size if `app` equals the number of apps. */
pmix_rank_t layout_get_app_leader(const struct layout *layout, uint32_t app);

struct hostname {
    char text[16];
};
struct hostname get_hostname(uint32_t node);

/* pmix-host passes the job geometry to its ranks in this variable, so they can check results. */
#define GEOMETRY_VARIABLE "PMIX_HOST_GEOMETRY"
char *format_geometry(struct job_geometry geometry);
struct job_geometry read_geometry_variable(void);
