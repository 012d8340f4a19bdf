/* A position in the index does not survive its growth, so the scan proceeds by hash. A group is the
 * keys whose hash has one remainder modulo a power of two. If that modulus is the index's capacity,
 * they are all in the run of buckets that starts at the remainder. Growth splits a group. */
#include "shmem/reader/pair_scan.h"

#include <string.h>

#include "shmem/reader/pairs.h"
#include "shmem/util/array.h"

struct scan {
    struct pshm_mapping *mapping;
    const struct pshm_pairs *pairs;
    pshm_pair_callback_fn *callback;
    void *context;
    char *text; /* the keys and values of one group, each with its NUL */
    size_t text_size;
    size_t text_capacity;
};

/* Returns the capacity of the current index, or a negative errno. */
static int64_t resolve_index(const struct scan *scan, const struct pshm_dictionary **index)
{
    uint64_t offset = scan->pairs->index;

    *index = pshm_mapping_resolve(scan->mapping, offset, sizeof(**index));
    if (!*index)
        return -errno;

    uint64_t capacity = (*index)->capacity;
    if (!pshm_is_valid_capacity(capacity))
        return -EBADMSG;
    if (!pshm_mapping_resolve(scan->mapping, offset, sizeof(**index) + capacity * sizeof(uint64_t)))
        return -errno;
    return (int64_t)capacity;
}

static int append_string(struct scan *scan, const char *string, size_t length)
{
    if (PSHM_RESERVE(scan->text, scan->text_capacity, scan->text_size + length + 1) < 0)
        return -ENOMEM;

    char *copy = memcpy(scan->text + scan->text_size, string, length);
    copy[length] = '\0';
    scan->text_size += length + 1;
    return strlen(copy) == length ? 0 : -EBADMSG;
}

static int copy_group(struct scan *scan, const struct pshm_dictionary *index, uint64_t remainder,
                      uint64_t capacity)
{
    scan->text_size = 0;
    for (uint64_t probe = 0; probe < capacity; probe++) {
        uint64_t bucket = index->buckets[(remainder + probe) & (capacity - 1)];
        struct pshm_key key;

        if (bucket == 0)
            return 0;

        int rc = pshm_read_name(scan->mapping, bucket & PSHM_BUCKET_OFFSET_MASK, &key);
        if (rc < 0)
            return rc;
        if ((pshm_hash_bytes(key.text, key.length).hash & (capacity - 1)) != remainder)
            continue;

        const char *value = pshm_read_pair_value(scan->mapping, &key);
        if (!value)
            return -errno;
        rc = append_string(scan, key.text, key.length) ?: append_string(scan, value, key.value);
        if (rc < 0)
            return rc;
    }
    return -EBADMSG;
}

static void visit_group(const struct scan *scan)
{
    for (size_t offset = 0; offset < scan->text_size;) {
        const char *key = scan->text + offset;
        const char *value = key + strlen(key) + 1;

        scan->callback(scan->context, key, value);
        offset = (size_t)(value - scan->text) + strlen(value) + 1;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): `modulus` doubles, up to PSHM_MAX_SIZE
static int scan_group(struct scan *scan, uint64_t remainder, uint64_t modulus)
{
    uint64_t version;
    int rc;

    do {
        const struct pshm_dictionary *index;

        version = scan->pairs->version;

        int64_t capacity = resolve_index(scan, &index);
        if (capacity < 0)
            return (int)capacity;
        if ((uint64_t)capacity < modulus)
            return -EBADMSG;
        if ((uint64_t)capacity > modulus)
            return scan_group(scan, remainder, 2 * modulus)
                       ?: scan_group(scan, remainder + modulus, 2 * modulus);
        rc = copy_group(scan, index, remainder, modulus);
        atomic_thread_fence(memory_order_acquire);
    } while (scan->pairs->version != version);
    if (rc == 0)
        visit_group(scan);
    return rc;
}

int pshm_scan_pairs(struct pshm_mapping *mapping, pshm_pair_callback_fn *callback, void *context)
{
    if (pshm_get_pairs_offset(mapping) == 0)
        return 0;

    struct scan scan = {.mapping = mapping,
                        .pairs = pshm_get_pairs(mapping),
                        .callback = callback,
                        .context = context};
    if (!scan.pairs)
        return -errno;
    if (scan.pairs->index == 0)
        return 0;

    const struct pshm_dictionary *index;
    int64_t capacity = resolve_index(&scan, &index);
    int rc = capacity < 0 ? (int)capacity : 0;
    for (int64_t remainder = 0; rc == 0 && remainder < capacity; remainder++)
        rc = scan_group(&scan, (uint64_t)remainder, (uint64_t)capacity);
    free(scan.text);
    return rc;
}
