#include "gds/server/store.h"

#include "gds/libpmix/hash.h"
#include "gds/libpmix/info.h"
#include "gds/server/job_info.h"
#include "gds/server/migration.h"
#include "gds/server/node_records.h"
#include "gds/server/transaction.h"
#include "gds/value/nodes.h"

static bool is_in_job_map(const struct pshm_job *job, pmix_rank_t rank, const char *key)
{
    struct pshm_hashed_string name = pshm_hash_string(key);
    struct pshm_key found;

    return pshm_find_name(job->segment.mapping, PSHM_KEYS, &name, &found) == 0 &&
           pshm_is_in_job_map(job->segment.mapping, rank, &found);
}

/* As in hash, a deletion in any scope also removes the key from the job data. */
static bool update_rank(struct pshm_job *job, pmix_rank_t rank, pmix_scope_t scope, const char *key,
                        const pmix_value_t *value)
{
    pmix_scope_t deleted_scope = pshm_get_deleted_scope(scope);

    pshm_job_begin(job, rank);
    if (deleted_scope == PMIX_SCOPE_UNDEF)
        return pshm_job_put(job, pshm_scope_to_mask(scope), key, value);
    if (is_in_job_map(job, rank, key))
        return pshm_fail(&job->error, false, "%.100s of rank %u was deleted from the job map", key,
                         rank);
    return pshm_job_put(job, pshm_scope_to_mask(deleted_scope) | PSHM_SCOPE_INTERNAL, key, nullptr);
}

pmix_status_t pshm_store_value(struct pshm_job *job, const pmix_proc_t *proc, pmix_scope_t scope,
                               const char *key, const pmix_value_t *value)
{
    pmix_status_t status;

    if (pshm_job_shares_rank(job, proc->rank)) {
        if (update_rank(job, proc->rank, scope, key, value))
            return PMIX_SUCCESS;
        pshm_log_migration(job);
        status = pshm_migrate_rank(job, proc->rank);
        if (status != PMIX_SUCCESS)
            return status;
    }
    if (pshm_job_has_writer(job) && proc->rank < job->segment.mapping->rank_count &&
        (scope == PMIX_INTERNAL || pshm_get_deleted_scope(scope) == PMIX_INTERNAL))
        pshm_writer_invalidate(job->writer, proc->rank, PSHM_SCOPE_INTERNAL);
    status = pshm_hash_store(proc, scope, key, value);
    if (job && status == PMIX_ERR_NOMEM)
        job->has_lost_data = true;
    return status;
}

pmix_status_t pshm_store_proc_data(struct pshm_job *job, const pmix_value_t *value)
{
    const pmix_data_array_t *array = pshm_get_info_array(value);
    pmix_proc_t proc = pshm_job_make_proc(job, 0);
    pmix_status_t status = PMIX_SUCCESS;
    size_t rank_index;

    if (!array || !array->array || !pshm_find_proc_data_rank(array, &proc.rank, &rank_index))
        return PMIX_ERR_TYPE_MISMATCH;

    const pmix_info_t *info = array->array;
    for (size_t i = 0; status == PMIX_SUCCESS && i < array->size; i++)
        if (i != rank_index)
            status = pshm_store_value(job, &proc, PMIX_INTERNAL, info[i].key, &info[i].value);
    pshm_job_commit(job);
    return status;
}

/* Updates the segment's copy of a job-level value, if it has one. A NULL `value` deletes it. */
static pmix_status_t apply_job_value(struct pshm_job *job, const char *key,
                                     const pmix_value_t *value)
{
    if (!pshm_job_is_shared(job))
        return PMIX_SUCCESS;

    uint32_t slot = pshm_get_job_slot(job->segment.mapping);
    if (value && pshm_is_key(key, PMIX_NODE_INFO_ARRAY)
            ? pshm_update_node(job, value)
            : !pshm_slot_contains(&job->segment, slot, PSHM_SCOPE_INTERNAL, key, value) ||
                  pshm_job_set(job, slot, key, value)) {
        pshm_job_commit(job);
        return PMIX_SUCCESS;
    }
    pshm_writer_invalidate(job->writer, slot, PSHM_SCOPE_INTERNAL);
    return pshm_migrate_job(job);
}

static pmix_status_t apply_local_node_value(struct pshm_job *job, const pmix_info_t *info)
{
    uint32_t node =
        pshm_job_is_shared(job) ? pshm_get_local_node(job->segment.mapping) : PSHM_NO_NODE;

    if (node != PSHM_NO_NODE && !pshm_set_node_value(job, node, info))
        return pshm_migrate_job(job);
    pshm_job_commit(job);
    return PMIX_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the host nests its arrays
pmix_status_t pshm_server_apply_job_data(struct pshm_server *server, const char *nspace,
                                         const pmix_info_t info[], size_t info_count)
{
    struct pshm_job *job = pshm_job_find(server, nspace);
    pmix_status_t status = PMIX_SUCCESS;

    if (job)
        pshm_job_invalidate_reply_cache(job);
    for (size_t i = 0; job && status == PMIX_SUCCESS && i < info_count; i++) {
        const pmix_data_array_t *nested = pshm_is_key(info[i].key, PMIX_JOB_INFO_ARRAY)
                                              ? pshm_get_info_array(&info[i].value)
                                              : nullptr;

        if (nested)
            status = pshm_server_apply_job_data(server, nspace, nested->array, nested->size);
        else if (pshm_get_key_realm(info[i].key) == PSHM_REALM_NODE)
            status = apply_local_node_value(job, &info[i]);
        else
            status = apply_job_value(job, info[i].key, &info[i].value);
    }
    return status;
}

void pshm_server_end_commit(struct pshm_server *server)
{
    pshm_job_commit(PSHM_TAKE(server->committing_job, nullptr));
}

pmix_status_t pshm_server_store(struct pshm_server *server, const pmix_proc_t *proc,
                                pmix_scope_t scope, const char *key, const pmix_value_t *value)
{
    struct pshm_job *job = pshm_job_find(server, proc->nspace);
    bool is_deletion = pshm_get_deleted_scope(scope) != PMIX_SCOPE_UNDEF;
    bool is_job_data = scope == PMIX_INTERNAL || is_deletion;
    pmix_status_t status;

    if (!pshm_job_has_writer(job) || (!is_deletion && (!value || !pshm_scope_to_mask(scope))))
        return pshm_hash_store(proc, scope, key, value);
    if (is_job_data || pshm_is_realm_array(key))
        pshm_job_invalidate_reply_cache(job);
    if (scope == PMIX_INTERNAL && pshm_is_key(key, PMIX_PROC_DATA))
        return pshm_store_proc_data(job, value);
    if (pshm_is_realm_array(key) || (is_job_data && proc->rank == PMIX_RANK_WILDCARD)) {
        status = pshm_hash_store(proc, scope, key, value);
        return status == PMIX_SUCCESS ? apply_job_value(job, key, is_deletion ? nullptr : value)
                                      : status;
    }

    status = pshm_store_value(job, proc, scope, key, value);
    if (scope == PMIX_INTERNAL) { /* from the host, so not part of a client's commit */
        pshm_job_commit(job);
    } else if (server->committing_job != job) {
        pshm_server_end_commit(server);
        server->committing_job = job;
    }
    return status;
}
