/* Reading pmix_info_t and keys as this libpmix does. */
#pragma once

#include "gds/abi/types.h"

/* The first info with this key, or NULL. */
const pmix_info_t *pshm_find_info(const pmix_info_t info[], size_t info_count, const char *key);
/* The value of the first info with this key. NULL if there is none, or if it is not a string. */
const char *pshm_find_info_string(const pmix_info_t info[], size_t info_count, const char *key);
/* A flag without a value is true. */
bool pshm_is_info_true(const pmix_info_t *info);
/* The array of PMIX_INFO that `value` holds, or NULL if it holds anything else. */
const pmix_data_array_t *pshm_get_info_array(const pmix_value_t *value);
/* Converts a number of any type. */
bool pshm_read_uint32(const pmix_value_t *value, uint32_t *number);

/* Whether the directives of a get are only PMIX_OPTIONAL, PMIX_IMMEDIATE and PMIX_TIMEOUT. */
bool pshm_has_only_wait_directives(const pmix_info_t info[], size_t info_count);
/* The realm of a key, for a request that names none. */
enum pshm_realm pshm_get_key_realm(const char *key);
/* The realm in which hash looks, before libpmix 7.0. `key` may be NULL. */
enum pshm_realm pshm_get_realm(const char *key, const pmix_info_t info[], size_t info_count);
/* The scope from which a store in `scope` deletes, or PMIX_SCOPE_UNDEF if it is no deletion. */
pmix_scope_t pshm_get_deleted_scope(pmix_scope_t scope);

/* Finds the element of a PMIX_PROC_DATA array that gives its rank. False if there is none. */
bool pshm_find_proc_data_rank(const pmix_data_array_t *array, pmix_rank_t *rank, size_t *index);
