/* Reading the key-value pairs of PMI-1 and PMI-2. Thread-safe and lock-free. */
#pragma once

#include <sys/types.h>

#include "shmem/reader/dictionary.h"

/* The offset of the struct pshm_pairs, not validated, or 0 if the job has no PMI service. */
uint64_t pshm_get_pairs_offset(const struct pshm_mapping *mapping);

/* A private copy in which no field is torn. `index` is at least as recent as `version` and `count`.
 */
static inline struct pshm_pairs pshm_load_pairs(const struct pshm_pairs *pairs)
{
    uint64_t version = pairs->version;
    uint64_t count = pairs->count;

    return (struct pshm_pairs){.index = pairs->index,
                               .version = version,
                               .count = count,
                               .bytes = pairs->bytes,
                               .barriers = pairs->barriers,
                               .wire_gets = pairs->wire_gets,
                               .attached_ranks = pairs->attached_ranks,
                               .wire_ranks = pairs->wire_ranks};
}

/* NULL if the job has no PMI service, or if the offset is not valid. */
const struct pshm_pairs *pshm_get_pairs(struct pshm_mapping *mapping);

/* Copies the value of `key` with its NUL, or as much of it as fits before a NUL, into `value`,
 * whose `capacity` is at least 1. Returns its whole length, -ENOENT, -EBADMSG, or the errno of a
 * failed mapping. */
ssize_t pshm_get_pair(struct pshm_mapping *mapping, const char *key, char *value, size_t capacity);

/* The value that follows `key`, a name in the index. It is consistent only if the version of the
 * pairs is unchanged afterwards. NULL with errno set, as for pshm_mapping_resolve(). */
const char *pshm_read_pair_value(struct pshm_mapping *mapping, const struct pshm_key *key);
