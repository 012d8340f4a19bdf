/* The keys that this process has stored itself: its own puts, and PMIx_Store_internal() for any
 * rank. They take precedence over the segment. Replies from the server, which hash keeps in the
 * same table, do not. */
#pragma once

#include "shmem/reader/owners.h"

/* All zero is an empty set. */
struct pshm_overrides {
    void *tree;
    /* A Bloom filter of the keys that are overridden for a peer. Programs use only a few. */
    _Atomic uint64_t filter[8];
    _Atomic uint64_t peer_range; /* as in struct pshm_key_owners */
};

/* These three are called under the lock. The first returns false if there is no memory. */
bool pshm_overrides_add(struct pshm_overrides *overrides, uint32_t rank, bool is_peer,
                        const char *key);
void pshm_overrides_remove(struct pshm_overrides *overrides, uint32_t rank, const char *key);
void pshm_overrides_clear(struct pshm_overrides *overrides);

/* Any thread may call these. For a peer, the lock is taken only if the filter matches. */
bool pshm_overrides_contain(const struct pshm_overrides *overrides, uint32_t rank, bool is_peer,
                            const struct pshm_hashed_string *key);
/* A range that includes every peer for which `key` is overridden. */
struct pshm_rank_range pshm_overrides_find_peers(const struct pshm_overrides *overrides,
                                                 const struct pshm_hashed_string *key);
