/* A process's mapping of a segment.
 *
 * The segment is mapped in regions that never move, so threads use pointers into it without a lock.
 * No object crosses a size that the segment has ever had, so each is within one region. */
#pragma once

#include <pthread.h>

#include "shmem/format/format.h"
#include "shmem/util/error.h"

/* For the functions on the get path. Inlining all their callees saves 10% of a hit. */
#define PSHM_HOT [[gnu::flatten]]

/* The writer grows the segment by at least 50%, so this many regions exceed PSHM_MAX_SIZE. */
constexpr int PSHM_MAX_REGIONS = 64;

struct pshm_region {
    uint64_t start;
    uint64_t end;
    char *base;
};

struct pshm_mapping {
    const struct pshm_header *header; /* NULL while closed */
    /* Validated copies of the header's immutable fields. */
    const struct pshm_slot *slots;
    uint32_t rank_count;
    uint32_t node_count;
    /* The dictionaries as of pshm_mapping_open(), which are in the first region. */
    uint64_t first_dictionaries[PSHM_DICTIONARY_COUNT];

    _Atomic uint32_t region_count;
    struct pshm_region regions[PSHM_MAX_REGIONS];
    pthread_mutex_t growth_lock;
    _Atomic int growth_error; /* the errno of the last failed remap, or 0 */
};

/* Maps the segment at offset 0 of `fd` read-only and validates its header. `fd` is not needed
 * afterwards. Fails with -EMEDIUMTYPE (not a segment), -EPROTONOSUPPORT (newer format), -ENODATA
 * (truncated), -EBADMSG (corrupt), or the errno of a system call. */
int pshm_mapping_open(struct pshm_mapping *mapping, int fd, struct pshm_error *error);

/* For the writer: maps the first `size` bytes of `fd` without validation. */
int pshm_mapping_map(struct pshm_mapping *mapping, int fd, uint64_t size, int protection);

/* Maps the segment up to `size`. Thread-safe. */
int pshm_mapping_extend(struct pshm_mapping *mapping, uint64_t size);

/* Accepts a zero-initialized mapping. */
void pshm_mapping_close(struct pshm_mapping *mapping);

/* The segment's current size, or 0 if the header is corrupt. */
uint64_t pshm_mapping_get_size(const struct pshm_mapping *mapping);

/* The slow path of pshm_mapping_resolve(). */
const void *pshm_mapping_remap(struct pshm_mapping *mapping, uint64_t offset, uint64_t length);

/* The last region that starts at or before `offset`. */
static inline const struct pshm_region *pshm_mapping_find_region(const struct pshm_mapping *mapping,
                                                                 uint64_t offset)
{
    uint32_t index = atomic_load_explicit(&mapping->region_count, memory_order_acquire) - 1;

    while (offset < mapping->regions[index].start)
        index--;
    return &mapping->regions[index];
}

/* pshm_mapping_resolve() without remapping. */
static inline const void *pshm_mapping_try_resolve(const struct pshm_mapping *mapping,
                                                   uint64_t offset, uint64_t length)
{
    const struct pshm_region *region = pshm_mapping_find_region(mapping, offset);

    if (offset >= region->end || length > region->end - offset ||
        offset < sizeof(struct pshm_header) || offset % PSHM_ALIGNMENT != 0)
        return nullptr;
    return region->base + (offset - region->start);
}

/* Returns the `length` bytes at `offset`, and remaps if the segment has grown. Returns NULL with
 * errno EBADMSG if the range is out of bounds or misaligned, or with the errno of a failed
 * mapping. */
static inline const void *pshm_mapping_resolve(struct pshm_mapping *mapping, uint64_t offset,
                                               uint64_t length)
{
    const void *bytes = pshm_mapping_try_resolve(mapping, offset, length);

    return bytes ? bytes : pshm_mapping_remap(mapping, offset, length);
}

static inline uint32_t pshm_get_node_slot(const struct pshm_mapping *mapping, uint32_t node)
{
    return mapping->rank_count + node;
}

/* The last slot. */
static inline uint32_t pshm_get_job_slot(const struct pshm_mapping *mapping)
{
    return mapping->rank_count + mapping->node_count;
}
