/* A stored value as JSON. */
#pragma once

#include "shmem/format/value.h"

#include <json.h>

/* Adds the members "type", "size" and "value" to `row`. Bytes are in hexadecimal. Long values are
 * truncated unless `untruncated` is set. A packed value that is not decoded is null. */
void pshm_add_value_fields(json_object *row, const struct pshm_header *header,
                           const struct pshm_value *value, bool untruncated);
