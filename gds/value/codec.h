/* Conversion between pmix_value_t and the segment's values. libpmix packs the types that are not
 * scalars, strings or bytes: in the format "v3" if that has the value's types, since every libpmix
 * reads it, and otherwise in the server's own. */
#pragma once

#include "gds/abi/types.h"
#include "shmem/format/value.h"

/* Finds the modules that pack and unpack the values of a segment whose server's format is `name`.
 * False if that format is unknown. libpmix 3.2 is left with only "v3". */
bool pshm_find_segment_bfrops(const char *name, bool is_described, struct pshm_bfrops *bfrops);
bool pshm_can_decode(const struct pshm_bfrops *bfrops, const struct pshm_value *stored);

/* The result borrows from `value`, unless it is packed. Release it with pshm_encoded_clear(). */
pmix_status_t pshm_encode(const struct pshm_bfrops *bfrops, const pmix_value_t *value,
                          struct pshm_value *encoded);
void pshm_encoded_clear(struct pshm_value *encoded);

/* Takes ownership of the bytes of `stored`, and empties it. After a failure, `value` has nothing to
 * release. */
pmix_status_t pshm_decode(const struct pshm_bfrops *bfrops, struct pshm_value *stored,
                          pmix_value_t *value);

/* Converts the result of a function of shmem/. */
pmix_status_t pshm_errno_to_status(int result);
