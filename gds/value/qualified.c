#include "gds/value/qualified.h"

#include <inttypes.h>
#include <stdio.h>

#include "gds/abi/buffer.h"
#include "gds/abi/info.h"
#include "gds/value/codec.h"
#include "shmem/reader/dictionary.h"

#define NAME_PREFIX PMIX_QUALIFIED_VALUE "#"

static bool is_qualifier(const pmix_info_t *info)
{
    return info->flags & PMIX_INFO_QUALIFIER;
}

bool pshm_has_qualifiers(const pmix_info_t info[], size_t info_count)
{
    for (size_t i = 0; i < info_count; i++)
        if (is_qualifier(&info[i]))
            return true;
    return false;
}

bool pshm_is_qualified_name(const char *name)
{
    return strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0;
}

pmix_status_t pshm_make_qualified_key(const struct pshm_bfrops *bfrops, const char *key,
                                      const pmix_info_t info[], size_t info_count,
                                      struct pshm_storage_key *storage_key)
{
    /* A sum, so that the order of the qualifiers does not matter. */
    uint64_t digest = pshm_hash_string(key).hash;

    for (size_t i = 0; i < info_count; i++) {
        PSHM_CLEANUP(pshm_encoded_clear) struct pshm_value value = {};

        if (!is_qualifier(&info[i]))
            continue;

        pmix_status_t status = pshm_encode(bfrops, &info[i].value, &value);
        if (status != PMIX_SUCCESS)
            return status;

        const uint64_t parts[] = {
            pshm_hash_string(info[i].key).hash,
            value.type,
            pshm_value_has_bytes(&value) ? pshm_hash_bytes(value.bytes, value.size).hash
                                         : value.scalar,
        };
        digest += pshm_hash_bytes(parts, sizeof(parts)).hash;
    }
    (void)snprintf(storage_key->qualified_name, sizeof(storage_key->qualified_name),
                   NAME_PREFIX "%016" PRIx64, digest);
    storage_key->name = storage_key->qualified_name;
    return PMIX_SUCCESS;
}

pmix_status_t pshm_make_storage_key(const struct pshm_bfrops *bfrops, const char *key,
                                    const pmix_value_t *value, struct pshm_storage_key *storage_key)
{
    storage_key->name = key;
    storage_key->value = value;
    if (!value || !pshm_is_key(key, PMIX_QUALIFIED_VALUE))
        return PMIX_SUCCESS;

    const pmix_data_array_t *array = pshm_get_info_array(value);
    if (!array || array->size == 0)
        return PMIX_ERR_BAD_PARAM;

    const pmix_info_t *parts = array->array;
    if (pshm_has_qualifiers(parts + 1, array->size - 1))
        return pshm_make_qualified_key(bfrops, parts->key, parts + 1, array->size - 1, storage_key);
    storage_key->name = parts->key;
    storage_key->value = &parts->value;
    return PMIX_SUCCESS;
}

static bool has_qualifier(const struct pshm_bfrops *bfrops, const pmix_data_array_t *array,
                          const pmix_info_t *qualifier)
{
    const pmix_info_t *parts = array->array;

    for (size_t i = 1; i < array->size; i++)
        if (pshm_is_key(parts[i].key, qualifier->key) &&
            pshm_are_values_equal(bfrops, &qualifier->value, &parts[i].value))
            return true;
    return false;
}

pmix_info_t *pshm_match_qualified(const struct pshm_bfrops *bfrops, const pmix_value_t *value,
                                  const struct pshm_request *request)
{
    const pmix_data_array_t *array = pshm_get_info_array(value);
    pmix_info_t *first = array && array->size > 0 ? array->array : nullptr;

    if (!first || !pshm_is_key(first->key, request->key))
        return nullptr;
    for (size_t i = 0; i < request->info_count; i++)
        if (is_qualifier(&request->info[i]) && !has_qualifier(bfrops, array, &request->info[i]))
            return nullptr;
    return first;
}

const char *pshm_get_real_key(const char *key, const pmix_value_t *value)
{
    const pmix_data_array_t *array =
        pshm_is_key(key, PMIX_QUALIFIED_VALUE) ? pshm_get_info_array(value) : nullptr;

    return array && array->size > 0 ? ((const pmix_info_t *)array->array)->key : key;
}
