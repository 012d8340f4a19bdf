/* Decodes simple values that libpmix packed. libpmix's unpack functions do not validate their
 * input, and root runs the inspector on user-controlled bytes. */
#pragma once

#include "shmem/format/value.h"

#include <json.h>

/* Returns a pmix_proc_t, a timeval, a pmix_envar_t, or an array of those, of integers or of
 * strings. Returns NULL for any other type or bfrops module, and for malformed input. */
json_object *pshm_unpack_to_json(const struct pshm_header *header, const struct pshm_value *value);
