/* Qualified values. PMIx passes each as an array under the key PMIX_QUALIFIED_VALUE: the real key
 * and value, then the qualifiers. The segment keeps that array under a name with a digest of the
 * key and the qualifiers. */
#pragma once

#include "gds/abi/types.h"

/* The name under which a key and value are stored, and the value to store. It borrows from both. */
struct pshm_storage_key {
    const char *name; /* `qualified_name` if the value has qualifiers */
    const pmix_value_t *value;
    char qualified_name[sizeof(PMIX_QUALIFIED_VALUE "#") + 16];
};

/* Fails with PMIX_ERR_BAD_PARAM for a malformed qualified value. `value` may be NULL. */
pmix_status_t pshm_make_storage_key(const struct pshm_bfrops *bfrops, const char *key,
                                    const pmix_value_t *value,
                                    struct pshm_storage_key *storage_key);
/* Sets the name of a value that has exactly the qualifiers among `info`. */
pmix_status_t pshm_make_qualified_key(const struct pshm_bfrops *bfrops, const char *key,
                                      const pmix_info_t info[], size_t info_count,
                                      struct pshm_storage_key *storage_key);

bool pshm_has_qualifiers(const pmix_info_t info[], size_t info_count);
bool pshm_is_qualified_name(const char *name);

/* The real key and value in `value`, if it has the request's key and at least its qualifiers.
 * Otherwise NULL. */
pmix_info_t *pshm_match_qualified(const struct pshm_bfrops *bfrops, const pmix_value_t *value,
                                  const struct pshm_request *request);

/* The key inside a qualified value; any other key itself. */
const char *pshm_get_real_key(const char *key, const pmix_value_t *value);
