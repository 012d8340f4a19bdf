/* The blocks of a segment that may be used again. It lives in the writer's private memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pshm_block {
    uint64_t offset;
    uint64_t size;
};

struct pshm_bin {
    struct pshm_block *blocks;
    size_t count;
    size_t capacity;
};

/* Starts zeroed. */
struct pshm_free_list {
    struct pshm_bin bins[64]; /* by the highest bit of the size */
    uint64_t filled_bins;
    size_t block_count;
    uint64_t bytes;
    uint64_t bytes_since_merge;
};

/* If there is no memory to record the block, it is never used again. */
void pshm_free_list_add(struct pshm_free_list *list, struct pshm_block block);

/* The offset of `size` free bytes, or 0. */
uint64_t pshm_free_list_allocate(struct pshm_free_list *list, uint64_t size);

void pshm_free_list_clear(struct pshm_free_list *list);
