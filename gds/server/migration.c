#include "gds/server/migration.h"

#include <stdcountof.h>

#include "gds/libpmix/hash.h"
#include "gds/libpmix/process.h"
#include "gds/server/transaction.h"
#include "gds/value/nodes.h"
#include "shmem/util/log.h"

static pmix_status_t store_in_hash(const struct pshm_job *job, pmix_rank_t rank, pmix_scope_t scope,
                                   const struct pshm_kvs *kvs)
{
    const pmix_proc_t proc = pshm_job_make_proc(job, rank);
    pmix_status_t status = PMIX_SUCCESS;

    PSHM_KVS_FOREACH (kv, kvs)
        if (status == PMIX_SUCCESS)
            status = pshm_hash_store(&proc, scope, kv->key, kv->value);
    return status;
}

pmix_status_t pshm_migrate_rank(struct pshm_job *job, pmix_rank_t rank)
{
    static const pmix_scope_t scopes[] = {PMIX_INTERNAL, PMIX_LOCAL, PMIX_REMOTE};
    pmix_status_t status = PMIX_SUCCESS;

    /* In this order, so that no reader sees part of a commit. The job map stays readable. */
    pshm_writer_invalidate(job->writer, rank, PSHM_SCOPE_LOCAL | PSHM_SCOPE_REMOTE);
    pshm_job_commit(job);
    for (size_t i = 0; status == PMIX_SUCCESS && i < countof(scopes); i++) {
        PSHM_SCOPED_KVS(values);

        status = pshm_fetch_all(&job->segment, rank,
                                pshm_scope_to_mask(scopes[i]) | PSHM_INCLUDE_INVALIDATED, &values);
        if (status == PMIX_SUCCESS)
            status = store_in_hash(job, rank, scopes[i], &values);
    }
    job->has_lost_data |= status != PMIX_SUCCESS;
    return status;
}

void pshm_log_migration(struct pshm_job *job)
{
    if (!PSHM_TAKE(job->has_logged_migration, true))
        pshm_log_warning("%s: some data on %s now goes over the socket: %s", job->name,
                         pshm_get_own_hostname(), job->error.text);
}

pmix_status_t pshm_migrate_job(struct pshm_job *job)
{
    PSHM_SCOPED_KVS(nodes);

    pshm_job_commit(job);
    job->fallback_reason = job->error;
    if (pshm_job_get_counters(job)->ranks[PSHM_ACCESS_ATTACHED] > 0)
        pshm_log_migration(job);
    pshm_job_invalidate_reply_cache(job);

    pmix_status_t status = pshm_replace_node_arrays(&job->segment, &nodes);
    if (status == PMIX_SUCCESS)
        status = store_in_hash(job, PMIX_RANK_WILDCARD, PMIX_INTERNAL, &nodes);
    for (pmix_rank_t rank = 0; rank < job->segment.mapping->rank_count; rank++) {
        pmix_status_t rank_status =
            pshm_job_shares_rank(job, rank) ? pshm_migrate_rank(job, rank) : PMIX_SUCCESS;

        if (status == PMIX_SUCCESS)
            status = rank_status;
    }
    job->state = PSHM_JOB_MIGRATED;
    return status;
}
