/* Packing and unpacking with libpmix's bfrops modules. */
#pragma once

#include "gds/abi/kvs.h"

#define PSHM_AUTO_BUFFER PSHM_CLEANUP(pshm_buffer_destroy)

/* The result's module is NULL if this libpmix has none of that name. */
struct pshm_bfrops pshm_find_bfrops(const char *name, bool is_described);
struct pshm_bfrops pshm_peer_get_bfrops(const struct pmix_peer_t *peer);
bool pshm_are_values_equal(const struct pshm_bfrops *bfrops, const pmix_value_t *left,
                           const pmix_value_t *right);

/* Frees the contents, and leaves an empty buffer. */
void pshm_buffer_destroy(struct pshm_buffer *buffer);
/* Discards the contents, and keeps the memory. */
void pshm_buffer_truncate(struct pshm_buffer *buffer);
/* Makes `buffer` read bytes that it does not own. Do not destroy it. */
void pshm_buffer_borrow(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                        pmix_byte_object_t bytes);

/* The bytes that have not been unpacked. The buffer still owns them. */
pmix_byte_object_t pshm_buffer_get_unread(const struct pshm_buffer *buffer);
void pshm_buffer_skip(struct pshm_buffer *buffer, size_t size);

/* Each of these packs or unpacks one item. */
pmix_status_t pshm_buffer_pack(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                               const void *item, pmix_data_type_t type);
pmix_status_t pshm_buffer_unpack(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                 void *item, pmix_data_type_t type);
pmix_status_t pshm_buffer_pack_kv(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                  const char *key, const pmix_value_t *value);
/* Appends to `kvs`. */
pmix_status_t pshm_buffer_unpack_kv(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                    struct pshm_kvs *kvs);

pmix_status_t pshm_buffer_pack_kvs(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                   const struct pshm_kvs *kvs);
/* Unpacks to the end of the buffer. */
pmix_status_t pshm_buffer_unpack_kvs(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                     struct pshm_kvs *kvs);
/* Packs a rank's job data in the form of hash's job-info reply. */
pmix_status_t pshm_buffer_pack_proc_blob(struct pshm_buffer *buffer,
                                         const struct pshm_bfrops *bfrops, pmix_rank_t rank,
                                         const struct pshm_kvs *kvs);
/* Appends a copy of the items of `source`. */
pmix_status_t pshm_buffer_append(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                 struct pshm_buffer *source);
