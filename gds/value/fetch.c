#include "gds/value/fetch.h"

#include "gds/value/codec.h"
#include "gds/value/qualified.h"

pmix_status_t pshm_append_stored(const struct pshm_segment *segment, const char *key,
                                 struct pshm_value *stored, struct pshm_kvs *kvs)
{
    pmix_value_t value;
    pmix_status_t status = pshm_decode(&segment->bfrops, stored, &value);

    return status == PMIX_SUCCESS ? pshm_kvs_append(kvs, key, &value) : status;
}

pmix_status_t pshm_append_string(const char *key, const char *string, struct pshm_kvs *kvs)
{
    pmix_value_t value = {.type = PMIX_STRING, .data.string = strdup(string)};

    return value.data.string ? pshm_kvs_append(kvs, key, &value) : PMIX_ERR_NOMEM;
}

static const char *get_pmix_key(const struct pshm_item *item)
{
    return pshm_is_qualified_name(item->key.text) ? PMIX_QUALIFIED_VALUE : item->key.text;
}

/* Omits the values that this libpmix cannot unpack. */
static pmix_status_t list_values(const struct pshm_segment *segment, uint32_t slot,
                                 unsigned scope_mask, struct pshm_items *list)
{
    int rc = pshm_list_values(segment->mapping, slot, scope_mask, list);
    size_t kept_count = 0;

    for (size_t i = 0; i < list->count; i++)
        if (pshm_can_decode(&segment->bfrops, &list->items[i].value))
            list->items[kept_count++] = list->items[i];
        else
            pshm_value_clear(&list->items[i].value);
    list->count = kept_count;
    return pshm_errno_to_status(rc);
}

pmix_status_t pshm_fetch_all(const struct pshm_segment *segment, uint32_t slot, unsigned scope_mask,
                             struct pshm_kvs *kvs)
{
    PSHM_CLEANUP(pshm_items_clear) struct pshm_items list = {};
    pmix_status_t status = list_values(segment, slot, scope_mask, &list);

    for (size_t i = 0; status == PMIX_SUCCESS && i < list.count; i++)
        status =
            pshm_append_stored(segment, get_pmix_key(&list.items[i]), &list.items[i].value, kvs);
    return status;
}

/* `stored` is a qualified value, which is released. */
static pmix_status_t append_if_matching(const struct pshm_segment *segment,
                                        struct pshm_value *stored,
                                        const struct pshm_request *request, struct pshm_kvs *kvs)
{
    pmix_value_t array;
    pmix_status_t status = pshm_decode(&segment->bfrops, stored, &array);

    if (status != PMIX_SUCCESS)
        return status;

    pmix_info_t *match = pshm_match_qualified(&segment->bfrops, &array, request);
    status = match ? pshm_kvs_append(kvs, request->key, &match->value) : PMIX_ERR_NOT_FOUND;
    if (match)
        match->value = (pmix_value_t){.type = PMIX_UNDEF};
    pshm_value_destruct(&array);
    return status;
}

/* A request may name fewer qualifiers than the value has. Only then is the slot searched. */
static pmix_status_t fetch_qualified(const struct pshm_segment *segment, uint32_t slot,
                                     unsigned scope_mask, const struct pshm_request *request,
                                     struct pshm_kvs *kvs)
{
    PSHM_CLEANUP(pshm_items_clear) struct pshm_items list = {};
    struct pshm_storage_key exact;
    struct pshm_value stored;
    pmix_status_t status = pshm_make_qualified_key(&segment->bfrops, request->key, request->info,
                                                   request->info_count, &exact);

    if (status == PMIX_SUCCESS &&
        pshm_get_by_name(segment->mapping, slot, exact.name, scope_mask, &stored) == 0)
        return append_if_matching(segment, &stored, request, kvs);

    status = list_values(segment, slot, scope_mask, &list);
    if (status != PMIX_SUCCESS)
        return status;
    status = PMIX_ERR_NOT_FOUND;
    for (size_t i = 0; status == PMIX_ERR_NOT_FOUND && i < list.count; i++)
        if (pshm_is_qualified_name(list.items[i].key.text))
            status = append_if_matching(segment, &list.items[i].value, request, kvs);
    return status;
}

pmix_status_t pshm_fetch_from_slot(const struct pshm_segment *segment, uint32_t slot,
                                   unsigned scope_mask, const struct pshm_request *request,
                                   struct pshm_kvs *kvs)
{
    if (!request->key) {
        size_t old_count = pshm_kvs_get_count(kvs);
        pmix_status_t status = pshm_fetch_all(segment, slot, scope_mask, kvs);

        return status == PMIX_SUCCESS && pshm_kvs_get_count(kvs) == old_count ? PMIX_ERR_NOT_FOUND
                                                                              : status;
    }
    if (pshm_has_qualifiers(request->info, request->info_count))
        return fetch_qualified(segment, slot, scope_mask, request, kvs);

    struct pshm_value stored;
    int rc = pshm_get_by_name(segment->mapping, slot, request->key, scope_mask, &stored);
    return rc < 0 ? pshm_errno_to_status(rc)
                  : pshm_append_stored(segment, request->key, &stored, kvs);
}

bool pshm_slot_contains(const struct pshm_segment *segment, uint32_t slot, unsigned scope_mask,
                        const char *key, const pmix_value_t *value)
{
    struct pshm_storage_key storage_key;
    struct pshm_value stored;

    if (pshm_make_storage_key(&segment->bfrops, key, value, &storage_key) != PMIX_SUCCESS ||
        pshm_get_by_name(segment->mapping, slot, storage_key.name, scope_mask, &stored) < 0)
        return false;

    bool is_readable = pshm_can_decode(&segment->bfrops, &stored);
    pshm_value_clear(&stored);
    return is_readable;
}

/* Makes `value` an array of `count` empty infos. */
static pmix_info_t *create_info_array(pmix_value_t *value, size_t count)
{
    PSHM_AUTO_FREE pmix_data_array_t *array = malloc(sizeof(*array));
    pmix_info_t *infos = array ? calloc(count, sizeof(*infos)) : nullptr;

    if (!infos)
        return nullptr;
    infos[count - 1].flags = PMIX_INFO_ARRAY_END;
    *array = (pmix_data_array_t){.type = PMIX_INFO, .size = count, .array = infos};
    *value = (pmix_value_t){.type = PMIX_DATA_ARRAY, .data.darray = PSHM_TAKE(array, nullptr)};
    return infos;
}

pmix_status_t pshm_fetch_array(const struct pshm_segment *segment, uint32_t slot,
                               struct pshm_kvs *kvs)
{
    PSHM_CLEANUP(pshm_items_clear) struct pshm_items list = {};
    bool is_rank = slot < segment->mapping->rank_count;
    pmix_status_t status = list_values(segment, slot, PSHM_SCOPE_INTERNAL, &list);

    if (status != PMIX_SUCCESS || list.count == 0)
        return status;

    pmix_value_t array;
    pmix_info_t *next = create_info_array(&array, list.count + is_rank);
    if (!next)
        return PMIX_ERR_NOMEM;
    if (is_rank) {
        memcpy(next->key, PMIX_RANK, sizeof(PMIX_RANK));
        next++->value = (pmix_value_t){.type = PMIX_PROC_RANK, .data.rank = slot};
    }
    for (size_t i = 0; status == PMIX_SUCCESS && i < list.count; i++, next++) {
        const char *key = get_pmix_key(&list.items[i]);

        memcpy(next->key, key, strnlen(key, PMIX_MAX_KEYLEN));
        status = pshm_decode(&segment->bfrops, &list.items[i].value, &next->value);
    }
    if (status == PMIX_SUCCESS)
        return pshm_kvs_append(kvs, is_rank ? PMIX_PROC_DATA : PMIX_NODE_INFO_ARRAY, &array);
    pshm_value_destruct(&array);
    return status;
}
