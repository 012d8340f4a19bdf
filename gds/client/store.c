#include "gds/client/store.h"

#include "gds/abi/buffer.h"
#include "gds/abi/info.h"
#include "gds/abi/process.h"
#include "gds/value/qualified.h"

static bool add_override(struct pshm_client *client, pmix_rank_t rank, const char *key,
                         const pmix_value_t *value)
{
    bool is_peer = pshm_is_peer(client, rank);

    if (is_peer)
        client->has_cached_values = true;
    return rank >= client->mapping.rank_count ||
           pshm_overrides_add(&client->overrides, rank, is_peer, pshm_get_real_key(key, value));
}

static bool add_overrides(struct pshm_client *client, pmix_rank_t rank, const char *key,
                          const pmix_value_t *value)
{
    const pmix_data_array_t *array =
        pshm_is_key(key, PMIX_PROC_DATA) ? pshm_get_info_array(value) : nullptr;
    size_t rank_index;

    if (!array || !pshm_find_proc_data_rank(array, &rank, &rank_index))
        return add_override(client, rank, key, value);

    const pmix_info_t *info = array->array;
    for (size_t i = 0; i < array->size; i++)
        if (!add_override(client, rank, info[i].key, &info[i].value))
            return false;
    return true;
}

pmix_status_t pshm_client_record_store(struct pshm_client *client, const pmix_proc_t *proc,
                                       pmix_scope_t scope, const struct pshm_kv *kv)
{
    if (!pshm_is_attached_to(client, proc->nspace))
        return PMIX_SUCCESS;
    if (pshm_get_deleted_scope(scope) != PMIX_SCOPE_UNDEF)
        pshm_overrides_remove(&client->overrides, proc->rank, kv->key);
    else if (pshm_is_key(kv->key, PMIX_NODE_INFO_ARRAY))
        client->has_stored_node_info = true;
    else if (!add_overrides(client, proc->rank, kv->key, kv->value))
        return PMIX_ERR_NOMEM;
    return PMIX_SUCCESS;
}

/* A part of a reply is a pmix_proc_t followed by that process's values. */
static pmix_status_t filter_part(struct pshm_client *client, const struct pshm_bfrops *bfrops,
                                 pmix_byte_object_t part, struct pshm_buffer *filtered)
{
    struct pshm_buffer input;
    pmix_proc_t proc;
    PSHM_AUTO_BUFFER struct pshm_buffer output = {};
    PSHM_SCOPED_KVS(values);

    pshm_buffer_borrow(&input, bfrops, part);
    if (pshm_buffer_unpack(&input, bfrops, &proc, PMIX_PROC) != PMIX_SUCCESS ||
        !pshm_is_attached_to(client, proc.nspace) || !pshm_is_peer(client, proc.rank))
        return pshm_buffer_pack(filtered, bfrops, &part, PMIX_BYTE_OBJECT);

    pmix_status_t status = pshm_buffer_unpack_kvs(&input, bfrops, &values);
    PSHM_KVS_FOREACH (kv, &values)
        if (pshm_slot_contains(&client->segment, proc.rank, PSHM_ALL_SCOPES, kv->key, kv->value))
            pshm_kvs_remove(&values, kv);
        else
            client->has_cached_values = true;
    if (status == PMIX_SUCCESS)
        status = pshm_buffer_pack(&output, bfrops, &proc, PMIX_PROC);
    if (status == PMIX_SUCCESS)
        status = pshm_buffer_pack_kvs(&output, bfrops, &values);
    part = pshm_buffer_get_unread(&output);
    return status == PMIX_SUCCESS ? pshm_buffer_pack(filtered, bfrops, &part, PMIX_BYTE_OBJECT)
                                  : status;
}

bool pshm_client_filter_reply(struct pshm_client *client, const struct pshm_buffer *reply,
                              struct pshm_buffer *filtered)
{
    const struct pshm_bfrops bfrops = pshm_peer_get_bfrops(pshm_get_server_peer());
    pmix_status_t status = PMIX_SUCCESS;
    struct pshm_buffer parts;

    if (client->state != PSHM_CLIENT_ATTACHED || pshm_buffer_get_unread(reply).size == 0)
        return false;
    pshm_buffer_borrow(&parts, &bfrops, pshm_buffer_get_unread(reply));
    while (status == PMIX_SUCCESS && pshm_buffer_get_unread(&parts).size > 0) {
        pmix_byte_object_t part = {};

        status = pshm_buffer_unpack(&parts, &bfrops, &part, PMIX_BYTE_OBJECT);
        if (status == PMIX_SUCCESS)
            status = filter_part(client, &bfrops, part, filtered);
        free(part.bytes);
    }
    if (status != PMIX_SUCCESS)
        client->has_cached_values = true;
    return status == PMIX_SUCCESS;
}
