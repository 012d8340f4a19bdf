/* Each region is mapped with one spare granule after it. mremap() extends that granule into the
 * next region, so a reader remaps without keeping a descriptor that the application could close or
 * reuse. */
#include "shmem/reader/mapping.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shmem/util/public_names.h"

static uint64_t decode_size(uint64_t encoded_size)
{
    uint64_t size = encoded_size & ~(PSHM_GRANULE - 1);

    return pshm_encode_size(size) == encoded_size && size <= PSHM_MAX_SIZE ? size : 0;
}

uint64_t pshm_mapping_get_size(const struct pshm_mapping *mapping)
{
    return decode_size(atomic_load_explicit(&mapping->header->encoded_size, memory_order_acquire));
}

int pshm_mapping_map(struct pshm_mapping *mapping, int fd, uint64_t size, int protection)
{
    char *base = mmap(nullptr, size + PSHM_GRANULE, protection, MAP_SHARED, fd, 0);

    if (base == MAP_FAILED)
        return -errno;
    *mapping = (struct pshm_mapping){
        .header = (const void *)base,
        .region_count = 1,
        .regions[0] = {.end = size, .base = base},
        .growth_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    return 0;
}

static int add_region(struct pshm_mapping *mapping, uint64_t size)
{
    uint32_t count = mapping->region_count;
    const struct pshm_region *last = &mapping->regions[count - 1];

    if (size <= last->end)
        return 0;
    if (count == PSHM_MAX_REGIONS)
        return -ENOMEM;

    char *spare = last->base + (last->end - last->start);
    char *base = mremap(spare, PSHM_GRANULE, size - last->end + PSHM_GRANULE, MREMAP_MAYMOVE);
    if (base == MAP_FAILED)
        return -errno;
    mapping->regions[count] = (struct pshm_region){.start = last->end, .end = size, .base = base};
    atomic_store_explicit(&mapping->region_count, count + 1, memory_order_release);
    return 0;
}

int pshm_mapping_extend(struct pshm_mapping *mapping, uint64_t size)
{
    pthread_mutex_lock(&mapping->growth_lock);
    int rc = add_region(mapping, size);
    pthread_mutex_unlock(&mapping->growth_lock);
    return rc;
}

const void *pshm_mapping_remap(struct pshm_mapping *mapping, uint64_t offset, uint64_t length)
{
    int rc = pshm_mapping_extend(mapping, pshm_mapping_get_size(mapping));
    const void *bytes = pshm_mapping_try_resolve(mapping, offset, length);

    if (rc < 0)
        mapping->growth_error = -rc;
    if (!bytes)
        errno = rc < 0 ? -rc : EBADMSG;
    return bytes;
}

void pshm_mapping_close(struct pshm_mapping *mapping)
{
    uint32_t count = mapping->region_count;

    for (uint32_t i = 0; i < count; i++) {
        const struct pshm_region *region = &mapping->regions[i];

        munmap(region->base, region->end - region->start + (i == count - 1 ? PSHM_GRANULE : 0));
    }
    *mapping = (struct pshm_mapping){};
}

#define IS_TERMINATED(text) (memchr((text), '\0', sizeof(text)) != nullptr)

static int read_header(int fd, struct pshm_header *header, struct pshm_error *error)
{
    ssize_t length = pread(fd, header, sizeof(*header), 0);

    if (length < 0)
        return pshm_fail_errno(error, "cannot read the segment");
    if (length < (ssize_t)sizeof(header->magic) ||
        memcmp(header->magic, PSHM_MAGIC, sizeof(header->magic)) != 0)
        return pshm_fail(error, -EMEDIUMTYPE, "not a pmix-shm segment");
    if (length < (ssize_t)sizeof(*header))
        return pshm_fail(error, -ENODATA, PSHM_LOG_TRUNCATED "the header ends at byte %zd", length);
    if (header->version > PSHM_FORMAT_VERSION ||
        header->required_features & ~PSHM_KNOWN_REQUIRED_FEATURES)
        return pshm_fail(error, -EPROTONOSUPPORT,
                         "newer format: version %" PRIu32 " with features 0x%" PRIx64
                         "; this release reads version %u",
                         header->version, header->required_features, PSHM_FORMAT_VERSION);
    if (header->version == 0 || header->header_size < sizeof(*header) ||
        header->header_size > PSHM_GRANULE || header->rank_count > PSHM_MAX_RANKS ||
        header->node_count > PSHM_MAX_RANKS || !IS_TERMINATED(header->nspace) ||
        !IS_TERMINATED(header->bfrops_module) || !IS_TERMINATED(header->pmix_version))
        return pshm_fail(error, -EBADMSG, PSHM_LOG_CORRUPT "the header at offset 0 is not valid");
    return 0;
}

/* Reads the size through a mapping of the header, because pread() of a live segment is not
 * atomic. */
static int map_segment(struct pshm_mapping *mapping, int fd, struct pshm_error *error)
{
    const struct pshm_header *header = mmap(nullptr, sizeof(*header), PROT_READ, MAP_SHARED, fd, 0);

    if (header == MAP_FAILED)
        return pshm_fail_errno(error, "cannot map the segment");
    uint64_t dictionaries[PSHM_DICTIONARY_COUNT];
    for (int id = 0; id < PSHM_DICTIONARY_COUNT; id++)
        dictionaries[id] = header->dictionaries[id];

    uint64_t size = decode_size(header->encoded_size);
    munmap((void *)header, sizeof(*header));

    if (size == 0)
        return pshm_fail(error, -EBADMSG,
                         PSHM_LOG_CORRUPT "encoded_size at offset %zu is not valid",
                         offsetof(struct pshm_header, encoded_size));

    off_t file_size = lseek(fd, 0, SEEK_END); /* fstat() needs glibc 2.33 */
    if (file_size < 0)
        return pshm_fail_errno(error, "cannot read the segment's size");
    if ((uint64_t)file_size < size)
        return pshm_fail(error, -ENODATA,
                         PSHM_LOG_TRUNCATED "the file has %jd of the segment's %" PRIu64 " bytes",
                         (intmax_t)file_size, size);
    if (pshm_mapping_map(mapping, fd, size, PROT_READ) < 0)
        return pshm_fail_errno(error, "cannot map the segment");
    memcpy(mapping->first_dictionaries, dictionaries, sizeof(dictionaries));
    return 0;
}

int pshm_mapping_open(struct pshm_mapping *mapping, int fd, struct pshm_error *error)
{
    struct pshm_header header;
    int rc = read_header(fd, &header, error);

    if (rc == 0)
        rc = map_segment(mapping, fd, error);
    if (rc < 0)
        return rc;
    mapping->rank_count = header.rank_count;
    mapping->node_count = header.node_count;
    mapping->slots = pshm_mapping_try_resolve(mapping, header.slots,
                                              (pshm_get_job_slot(mapping) + UINT64_C(1)) *
                                                  sizeof(struct pshm_slot));
    if (!mapping->slots) {
        pshm_mapping_close(mapping);
        return pshm_fail(error, -EBADMSG,
                         PSHM_LOG_CORRUPT "the slots at offset %" PRIu64 " are out of range",
                         header.slots);
    }
    return 0;
}
