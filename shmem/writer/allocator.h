/* The memfd behind a segment: its growth, its pages and the blocks in it. */
#pragma once

#include "shmem/reader/lookup.h"
#include "shmem/writer/free_list.h"
#include "shmem/writer/options.h"

struct pshm_allocator {
    struct pshm_mapping mapping; /* writable */
    struct pshm_header *header;
    struct pshm_writer_options options;
    struct pshm_error *error;
    int fd;
    int read_only_fd;

    /* In the last region: next <= reserved <= size. */
    uint64_t next;       /* the first byte that has never been allocated */
    uint64_t reserved;   /* pages exist up to here */
    uint64_t prefaulted; /* the page policy has been asked for pages up to here */
    uint64_t size;

    /* After an allocation has succeeded, one of this many bytes without headroom cannot fail. */
    uint64_t headroom;
    uint64_t expected; /* see pshm_writer_expect() */
    struct pshm_free_list free_list;
};

/* Creates a memfd with a zeroed header and capacity for `expected` more bytes. Call
 * pshm_allocator_close() after a failure too. */
int pshm_allocator_open(struct pshm_allocator *allocator, const char *name, uint64_t expected,
                        const struct pshm_writer_options *options, struct pshm_error *error);
void pshm_allocator_close(struct pshm_allocator *allocator);
void pshm_allocator_close_descriptors(struct pshm_allocator *allocator);

/* Allocates `size` bytes, whose pages exist and whose contents are undefined; *offset is 0 if
 * `size` is. Fails with -EFBIG at a size limit, or with the kernel's errno. */
int pshm_allocator_allocate(struct pshm_allocator *allocator, uint64_t size, uint64_t *offset);
/* The same, but above every earlier block as long as the segment can grow. */
int pshm_allocator_append(struct pshm_allocator *allocator, uint64_t size, uint64_t *offset);
/* Copies a value into the segment, and fills all of `entry` but its key and scope mask. */
int pshm_allocator_copy_value(struct pshm_allocator *allocator, const struct pshm_value *value,
                              struct pshm_entry *entry);
void pshm_allocator_free(struct pshm_allocator *allocator, uint64_t offset, uint64_t size);

void pshm_allocator_expect(struct pshm_allocator *allocator, uint64_t size);
void pshm_allocator_add_reader(struct pshm_allocator *allocator, pid_t pid);

/* The address of an allocated block. */
static inline void *pshm_allocator_resolve(const struct pshm_allocator *allocator, uint64_t offset)
{
    const struct pshm_region *region = pshm_mapping_find_region(&allocator->mapping, offset);

    return region->base + (offset - region->start);
}
