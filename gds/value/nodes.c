#include "gds/value/nodes.h"

#include "gds/abi/hash.h"
#include "gds/abi/info.h"
#include "gds/abi/library.h"
#include "gds/abi/process.h"

static uint32_t find_node(struct pshm_mapping *mapping, enum pshm_dictionary_id id,
                          struct pshm_hashed_string name)
{
    struct pshm_key found;

    return pshm_find_name(mapping, id, &name, &found) == 0 && found.value < mapping->node_count
               ? found.value
               : PSHM_NO_NODE;
}

uint32_t pshm_find_node_by_name(struct pshm_mapping *mapping, const char *name)
{
    return name ? find_node(mapping, PSHM_HOSTS, pshm_hash_string(name)) : PSHM_NO_NODE;
}

uint32_t pshm_get_local_node(struct pshm_mapping *mapping)
{
    uint32_t node = pshm_find_node_by_name(mapping, PSHM_LOCAL_NODE_NAME);

    return node == PSHM_NO_NODE ? pshm_find_node_by_name(mapping, pshm_get_own_hostname()) : node;
}

static uint32_t find_node_by_id(struct pshm_mapping *mapping, const pmix_info_t *info)
{
    uint32_t id;

    return info && pshm_read_uint32(&info->value, &id)
               ? find_node(mapping, PSHM_NODE_IDS, pshm_hash_bytes(&id, sizeof(id)))
               : PSHM_NO_NODE;
}

uint32_t pshm_find_node_by_array(struct pshm_mapping *mapping, const pmix_value_t *value)
{
    const pmix_data_array_t *array = pshm_get_info_array(value);

    if (!array)
        return PSHM_NO_NODE;

    const char *hostname = pshm_find_info_string(array->array, array->size, PMIX_HOSTNAME);
    if (!hostname)
        return find_node_by_id(mapping, pshm_find_info(array->array, array->size, PMIX_NODEID));

    uint32_t node = pshm_find_node_by_name(mapping, hostname);
    const char *alias = pshm_find_info_string(array->array, array->size, PMIX_HOSTNAME_ALIASES);
    while (node == PSHM_NO_NODE && alias && *alias) {
        size_t length = strcspn(alias, ",");

        if (length > 0)
            node = find_node(mapping, PSHM_HOSTS, pshm_hash_bytes(alias, length));
        alias += length + (alias[length] == ',');
    }
    return node;
}

void pshm_remove_node_arrays(struct pshm_mapping *mapping, struct pshm_kvs *kvs)
{
    PSHM_KVS_FOREACH (kv, kvs)
        if (pshm_is_key(kv->key, PMIX_NODE_INFO_ARRAY) &&
            pshm_find_node_by_array(mapping, kv->value) != PSHM_NO_NODE)
            pshm_kvs_remove(kvs, kv);
}

pmix_status_t pshm_replace_node_arrays(const struct pshm_segment *segment, struct pshm_kvs *kvs)
{
    pmix_status_t status = PMIX_SUCCESS;

    pshm_remove_node_arrays(segment->mapping, kvs);
    for (uint32_t node = 0; status == PMIX_SUCCESS && node < segment->mapping->node_count; node++)
        status = pshm_fetch_array(segment, pshm_get_node_slot(segment->mapping, node), kvs);
    return status;
}

/* The first PMIX_NODEID or PMIX_HOSTNAME among the directives selects the node. */
static const pmix_info_t *find_node_directive(const struct pshm_request *request)
{
    for (size_t i = 0; i < request->info_count; i++)
        if (pshm_is_key(request->info[i].key, PMIX_NODEID) ||
            pshm_is_key(request->info[i].key, PMIX_HOSTNAME))
            return &request->info[i];
    return nullptr;
}

static uint32_t find_requested_node(struct pshm_mapping *mapping, const pmix_info_t *directive)
{
    if (directive && pshm_is_key(directive->key, PMIX_NODEID))
        return find_node_by_id(mapping, directive);
    if (directive && directive->value.type != PMIX_STRING)
        return PSHM_NO_NODE;
    /* PMIx_Resolve_peers() of libpmix 4.2.2 passes a NULL string for the local node. */
    return directive && directive->value.data.string
               ? pshm_find_node_by_name(mapping, directive->value.data.string)
               : pshm_get_local_node(mapping);
}

/* What hash does from libpmix 6.0 for a key that a node lacks. A client's hash does not know the
 * node. */
static pmix_status_t fetch_missing_node_key(const struct pshm_segment *segment,
                                            const struct pshm_request *request,
                                            struct pshm_kvs *kvs)
{
    pmix_info_t not_node_realm = {.key = PMIX_NODE_INFO, .value = {.type = PMIX_BOOL}};
    struct pshm_request job_request = *request;

    if (request->proc->rank != PMIX_RANK_WILDCARD)
        return PMIX_ERR_DATA_VALUE_NOT_FOUND;
    job_request.realm = PSHM_REALM_JOB;
    job_request.info = &not_node_realm;
    job_request.info_count = 1;
    if (pshm_hash_fetch(&job_request, kvs) == PMIX_SUCCESS)
        return PMIX_SUCCESS;
    return pshm_fetch_from_slot(segment, pshm_get_job_slot(segment->mapping), PSHM_SCOPE_INTERNAL,
                                &job_request, kvs);
}

pmix_status_t pshm_fetch_node(const struct pshm_segment *segment,
                              const struct pshm_request *request, struct pshm_kvs *kvs)
{
    const pmix_info_t *directive = find_node_directive(request);

    if (!directive && !request->key) {
        pmix_status_t status = pshm_hash_fetch(request, kvs);

        return status == PMIX_SUCCESS || status == PMIX_ERR_NOT_FOUND
                   ? pshm_replace_node_arrays(segment, kvs)
                   : status;
    }

    uint32_t node = find_requested_node(segment->mapping, directive);
    if (node == PSHM_NO_NODE)
        return pshm_hash_fetch(request, kvs);

    uint32_t slot = pshm_get_node_slot(segment->mapping, node);
    if (!request->key)
        return pshm_fetch_array(segment, slot, kvs);

    const struct pshm_request unqualified = {.key = request->key};
    pmix_status_t status =
        pshm_fetch_from_slot(segment, slot, PSHM_SCOPE_INTERNAL, &unqualified, kvs);
    if (status != PMIX_SUCCESS)
        status = pshm_hash_fetch(request, kvs);
    /* Before 4.0, hash has this status for a local node that it does not know. */
    if (status == PMIX_ERR_DATA_VALUE_NOT_FOUND && !pshm_is_since(4, 0, 0))
        status = PMIX_ERR_NOT_FOUND;
    if (status == PMIX_ERR_NOT_FOUND && pshm_is_since(6, 0, 0))
        status = fetch_missing_node_key(segment, request, kvs);
    return status;
}
