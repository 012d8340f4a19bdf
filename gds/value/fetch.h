/* Fetching from a segment's slots, for servers and clients. Each function appends to `kvs`.
 * `scope_mask` is as for pshm_get_value(). */
#pragma once

#include "gds/abi/kvs.h"
#include "shmem/reader/lookup.h"

struct pshm_segment {
    struct pshm_mapping *mapping;
    struct pshm_bfrops bfrops; /* from pshm_find_segment_bfrops() */
};

/* Takes ownership of the bytes of `stored`. */
pmix_status_t pshm_append_stored(const struct pshm_segment *segment, const char *key,
                                 struct pshm_value *stored, struct pshm_kvs *kvs);
pmix_status_t pshm_append_string(const char *key, const char *string, struct pshm_kvs *kvs);

/* The request's key with the request's qualifiers, or without a key all of the slot's values.
 * Returns PMIX_ERR_NOT_FOUND if there is none. */
pmix_status_t pshm_fetch_from_slot(const struct pshm_segment *segment, uint32_t slot,
                                   unsigned scope_mask, const struct pshm_request *request,
                                   struct pshm_kvs *kvs);

/* All of the slot's values, if any. */
pmix_status_t pshm_fetch_all(const struct pshm_segment *segment, uint32_t slot, unsigned scope_mask,
                             struct pshm_kvs *kvs);

/* A rank's job data as one PMIX_PROC_DATA array, or a node's as one PMIX_NODE_INFO_ARRAY, if any.
 */
pmix_status_t pshm_fetch_array(const struct pshm_segment *segment, uint32_t slot,
                               struct pshm_kvs *kvs);

/* Whether the slot has a value under the storage key of `key` and `value`, which may be NULL. */
bool pshm_slot_contains(const struct pshm_segment *segment, uint32_t slot, unsigned scope_mask,
                        const char *key, const pmix_value_t *value);
