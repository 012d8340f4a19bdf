#include "gds/server/node_records.h"

#include <ctype.h>

#include "gds/libpmix/hash.h"
#include "gds/libpmix/info.h"
#include "gds/libpmix/process.h"
#include "gds/server/node_names.h"
#include "gds/server/transaction.h"
#include "gds/value/nodes.h"

static bool set_value(struct pshm_job *job, uint32_t node, const char *key, pmix_value_t value)
{
    return pshm_job_set(job, pshm_get_node_slot(job->segment.mapping, node), key, &value);
}

static bool set_id(struct pshm_job *job, uint32_t node, uint32_t id)
{
    struct pshm_hashed_string name = pshm_hash_bytes(&id, sizeof(id));
    struct pshm_key key;

    return pshm_writer_intern(job->writer, PSHM_NODE_IDS, &name, node, &key) == 0 &&
           set_value(job, node, PMIX_NODEID,
                     (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = id});
}

static bool set_locations(struct pshm_job *job, uint32_t node, const char *peers, uint32_t *count)
{
    const struct pshm_mapping *mapping = job->segment.mapping;
    const char *next = peers;

    for (*count = 0;; next++) {
        char *end;
        unsigned long rank = strtoul(next, &end, 10);

        if (!isdigit((unsigned char)*next) || (*end != ',' && *end != '\0'))
            return pshm_fail(&job->error, false, "PMIX_PROC_MAP: \"%.20s\" is not a rank", next);
        if (rank >= mapping->rank_count)
            return pshm_fail(&job->error, false,
                             "PMIX_PROC_MAP: rank %lu is out of range (PMIX_JOB_SIZE is %u)", rank,
                             mapping->rank_count);
        if (mapping->slots[rank].node != PSHM_NO_NODE)
            return pshm_fail(&job->error, false, "PMIX_PROC_MAP: rank %lu occurs twice", rank);
        if (*count == PSHM_MAX_RANKS_PER_NODE)
            return pshm_fail(&job->error, false, "PMIX_PROC_MAP: node %u has more than %u ranks",
                             node, PSHM_MAX_RANKS_PER_NODE);
        pshm_writer_set_location(job->writer, (uint32_t)rank, node, (uint16_t)(*count)++);
        next = end;
        if (*next == '\0')
            return true;
    }
}

static bool write_peers(struct pshm_job *job, uint32_t node, char *peers)
{
    pmix_rank_t leader = (pmix_rank_t)strtoul(peers, nullptr, 10);
    uint32_t count;

    return set_locations(job, node, peers, &count) &&
           set_value(job, node, PMIX_LOCAL_PEERS,
                     (pmix_value_t){.type = PMIX_STRING, .data.string = peers}) &&
           set_value(job, node, PMIX_LOCALLDR,
                     (pmix_value_t){.type = PMIX_PROC_RANK, .data.rank = leader}) &&
           set_value(job, node, PMIX_LOCAL_SIZE,
                     (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = count});
}

/* The node of the ranks in the job-level PMIX_LOCAL_PEERS, or else the node that has the server's
 * host name. PSHM_NO_NODE if there is neither. */
static uint32_t find_local_node(const struct pshm_job *job, const struct pshm_job_info *parsed)
{
    struct pshm_mapping *mapping = job->segment.mapping;
    const char *peers =
        pshm_find_info_string(parsed->remainder.infos, parsed->remainder.count, PMIX_LOCAL_PEERS);

    if (pshm_nspace_get_info(job->nspace).local_count > 0 && peers &&
        isdigit((unsigned char)*peers)) {
        unsigned long rank = strtoul(peers, nullptr, 10);

        if (rank < mapping->rank_count)
            return mapping->slots[rank].node;
    }
    return pshm_find_node_by_name(mapping, pshm_get_own_hostname());
}

/* The local node comes first, so that a short name that several nodes share finds it. */
static bool add_other_names(struct pshm_job *job, const struct pshm_job_info *parsed)
{
    uint32_t local_node = find_local_node(job, parsed);

    if (local_node != PSHM_NO_NODE && !pshm_node_add_server_names(job, local_node))
        return false;
    for (uint32_t node = 0; node < parsed->node_count; node++)
        if (!pshm_node_add_name(job, node, parsed->hostnames[node]))
            return false;
    for (const struct pshm_proc_data *proc = parsed->procs;
         proc && proc < parsed->procs + parsed->proc_count; proc++) {
        const struct pshm_slot *slot =
            proc->rank < parsed->rank_count ? &job->segment.mapping->slots[proc->rank] : nullptr;
        const char *name = slot && slot->node != PSHM_NO_NODE && slot->local_rank == 0
                               ? pshm_find_info_string(proc->infos, proc->count, PMIX_HOSTNAME)
                               : nullptr;

        if (name && !pshm_node_add_name(job, slot->node, name))
            return false;
    }
    return true;
}

bool pshm_write_nodes(struct pshm_job *job, const struct pshm_job_info *parsed)
{
    for (uint32_t node = 0; node < parsed->node_count; node++)
        if (!pshm_node_set_map_name(job, node, parsed->hostnames[node]) ||
            !write_peers(job, node, parsed->peers[node]))
            return false;

    bool has_names = add_other_names(job, parsed);
    pshm_job_commit(job);
    return has_names;
}

bool pshm_set_node_value(struct pshm_job *job, uint32_t node, const pmix_info_t *info)
{
    const char *string = info->value.type == PMIX_STRING ? info->value.data.string : nullptr;
    uint32_t id;

    if (pshm_is_key(info->key, PMIX_NODEID) && pshm_read_uint32(&info->value, &id))
        return set_id(job, node, id);
    if (string && pshm_is_key(info->key, PMIX_HOSTNAME))
        return pshm_node_add_name(job, node, string);
    if (string && pshm_is_key(info->key, PMIX_HOSTNAME_ALIASES))
        return pshm_node_add_aliases(job, node, string);
    return set_value(job, node, info->key, info->value);
}

static bool is_derived_from_maps(const char *key)
{
    return pshm_is_key(key, PMIX_LOCAL_PEERS) || pshm_is_key(key, PMIX_LOCALLDR) ||
           pshm_is_key(key, PMIX_LOCAL_SIZE);
}

static bool set_array_values(struct pshm_job *job, uint32_t node, const pmix_value_t *array,
                             bool keeps_derived_values)
{
    for (size_t i = 0; node != PSHM_NO_NODE && i < array->data.darray->size; i++) {
        const pmix_info_t *info = (const pmix_info_t *)array->data.darray->array + i;

        if (!(keeps_derived_values && is_derived_from_maps(info->key)) &&
            !pshm_set_node_value(job, node, info))
            return false;
    }
    return true;
}

bool pshm_update_node(struct pshm_job *job, const pmix_value_t *array)
{
    return set_array_values(job, pshm_find_node_by_array(job->segment.mapping, array), array,
                            false);
}

bool pshm_import_nodes(struct pshm_job *job)
{
    struct pshm_mapping *mapping = job->segment.mapping;
    const pmix_proc_t no_rank = pshm_job_make_proc(job, PMIX_RANK_UNDEF);
    pmix_info_t directive = {.key = PMIX_NODE_INFO,
                             .value = {.type = PMIX_BOOL, .data.flag = true}};
    const struct pshm_request all_nodes = {.proc = &no_rank,
                                           .scope = PMIX_INTERNAL,
                                           .info = &directive,
                                           .info_count = 1,
                                           .realm = PSHM_REALM_NODE};
    PSHM_SCOPED_KVS(arrays);
    pmix_status_t status = pshm_hash_fetch(&all_nodes, &arrays);

    if (status != PMIX_SUCCESS && status != PMIX_ERR_NOT_FOUND)
        return pshm_fail(&job->error, false, "cannot read the node data (%s)",
                         PMIx_Error_string(status));
    /* hash keeps the server's resources as job-level values. Only its clients group them by node.
     */
    PSHM_KVS_FOREACH (resource, pshm_get_server_resources())
        if (pshm_is_key(resource->key, PMIX_NODE_INFO_ARRAY) &&
            !set_array_values(job, pshm_find_node_by_array(mapping, resource->value),
                              resource->value, true))
            return false;

    /* hash stores job-level node keys under the server's host name, which can be the map name of
     * another node. */
    uint32_t hostname_node = pshm_find_node_by_name(mapping, pshm_get_own_hostname());
    PSHM_KVS_FOREACH (array, &arrays) {
        uint32_t node = pshm_find_node_by_array(mapping, array->value);

        if (node != PSHM_NO_NODE && node == hostname_node)
            node = pshm_get_local_node(mapping);
        if (!set_array_values(job, node, array->value, true))
            return false;
    }
    pshm_job_commit(job);
    for (uint32_t node = 0; node < mapping->node_count; node++)
        if (!pshm_slot_contains(&job->segment, pshm_get_node_slot(mapping, node),
                                PSHM_SCOPE_INTERNAL, PMIX_NODEID, nullptr) &&
            !set_id(job, node, node))
            return false;
    pshm_job_commit(job);
    return true;
}

bool pshm_identify_local_node(struct pshm_job *job, pmix_rank_t client_rank)
{
    struct pshm_mapping *mapping = job->segment.mapping;
    uint32_t node =
        client_rank < mapping->rank_count ? mapping->slots[client_rank].node : PSHM_NO_NODE;

    if (node == PSHM_NO_NODE || pshm_get_local_node(mapping) != PSHM_NO_NODE)
        return true;
    pshm_job_invalidate_reply_cache(job);
    return pshm_node_add_server_names(job, node) && pshm_import_nodes(job);
}
