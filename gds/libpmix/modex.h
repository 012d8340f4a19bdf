/* Reading the data that a collecting fence has gathered, in one pass and in place. */
#pragma once

#include "gds/abi/types.h"
#include "shmem/util/error.h"

/* The end of the ranks, or of one rank's values. */
#define PSHM_MODEX_END PMIX_OPERATION_SUCCEEDED

struct pshm_cursor {
    const uint8_t *next;
    const uint8_t *end;
};

struct pshm_modex {
    /* The current rank and value, valid until the next call. */
    pmix_proc_t proc;
    const char *key;
    const pmix_value_t *value;
    pmix_scope_t scope; /* PMIX_REMOTE, or the scope that deletes from it */
    size_t part_count;  /* nodes' parts that have been reached */
    struct pshm_error error;

    /* The rest is private. */
    const void *tracker;
    const char *only_nspace;
    struct pshm_bfrops bfrops;
    struct pshm_cursor all_parts, part, rank; /* the remainder of each */
    double compression_ratio;                 /* of the current part */
    uint8_t *decompressed;
    const char **key_map;
    size_t key_map_count;
    size_t key_map_capacity;
    bool uses_key_map;
    bool owns_value;
    pmix_value_t storage;
};

/* False if libpmix's bfrops or psquash parameters select a format that cannot be read here. */
bool pshm_is_modex_format_known(void);

/* Ranks of other namespaces than `only_nspace` are skipped, unless it is NULL. `tracker` is the
 * fence's pmix_server_trkr_t. */
void pshm_modex_open(struct pshm_modex *modex, pmix_byte_object_t data, const char *only_nspace,
                     const void *tracker);
void pshm_modex_close(struct pshm_modex *modex);

/* Both return PMIX_SUCCESS, PSHM_MODEX_END, or an error that modex->error describes. */
pmix_status_t pshm_modex_next_rank(struct pshm_modex *modex);
pmix_status_t pshm_modex_next_value(struct pshm_modex *modex);

/* An estimate of the bytes of values that remain. */
uint64_t pshm_modex_get_remaining_size(const struct pshm_modex *modex);
/* Whether the namespace takes part in the fence, and is not skipped. */
bool pshm_modex_includes(const struct pshm_modex *modex, const char *nspace);

/* Tells this server's clients to drop their copies of the current key, except `owner`, which may be
 * NULL: it would lose a value that it has put since. */
void pshm_modex_announce_deletion(const struct pshm_modex *modex, struct pmix_peer_t *owner);
