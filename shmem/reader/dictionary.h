/* Name lookup in the segment's dictionaries. Thread-safe. */
#pragma once

#include "shmem/reader/mapping.h"

/* A string and its hash, computed once for all lookups. */
struct pshm_hashed_string {
    const char *bytes;
    size_t length;
    uint64_t hash;
};

struct pshm_hashed_string pshm_hash_bytes(const void *bytes, size_t length);

static inline struct pshm_hashed_string pshm_hash_string(const char *string)
{
    return pshm_hash_bytes(string, __builtin_strlen(string));
}

static inline bool pshm_is_valid_capacity(uint64_t capacity)
{
    return capacity <= PSHM_MAX_SIZE && __builtin_popcountll(capacity) == 1;
}

/* A name in the segment. `text` is valid until the mapping is closed. */
struct pshm_key {
    uint64_t offset;
    const char *text;
    uint32_t length;
    uint32_t value;
};

/* Returns 0, -ENOENT, -EBADMSG, or the errno of a failed mapping. */
int pshm_find_name(struct pshm_mapping *mapping, enum pshm_dictionary_id id,
                   const struct pshm_hashed_string *string, struct pshm_key *key);

/* The same for the dictionary at `offset`, which may be 0. */
int pshm_search_dictionary(struct pshm_mapping *mapping, uint64_t offset,
                           const struct pshm_hashed_string *string, struct pshm_key *key);

/* Returns 0, -EBADMSG, or the errno of a failed mapping. */
int pshm_read_name(struct pshm_mapping *mapping, uint64_t offset, struct pshm_key *key);
