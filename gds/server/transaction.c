#include "gds/server/transaction.h"

#include "gds/value/codec.h"

unsigned pshm_scope_to_mask(pmix_scope_t scope)
{
    switch (scope) {
    case PMIX_INTERNAL:
        return PSHM_SCOPE_INTERNAL;
    case PMIX_LOCAL:
        return PSHM_SCOPE_LOCAL;
    case PMIX_REMOTE:
        return PSHM_SCOPE_REMOTE;
    case PMIX_GLOBAL:
        return PSHM_SCOPE_LOCAL | PSHM_SCOPE_REMOTE;
    default:
        return 0;
    }
}

/* A qualified value also counts for its real key in the index of owners. One in the job map may
 * become a column, which every rank has. */
static bool add_real_key_owners(struct pshm_job *job, unsigned scope_mask, const char *real_key)
{
    if (!(scope_mask & PSHM_SCOPE_INTERNAL))
        return pshm_writer_add_owner(job->writer, real_key,
                                     pshm_writer_get_open_slot(job->writer)) == 0;
    return pshm_writer_add_owner(job->writer, real_key, 0) == 0 &&
           pshm_writer_add_owner(job->writer, real_key, job->segment.mapping->rank_count - 1) == 0;
}

bool pshm_job_encode(struct pshm_job *job, unsigned scope_mask, const char *key,
                     const pmix_value_t *value, struct pshm_storage_key *storage_key,
                     struct pshm_value *encoded)
{
    pmix_status_t status = pshm_make_storage_key(&job->segment.bfrops, key, value, storage_key);

    if (status == PMIX_SUCCESS && storage_key->name == storage_key->qualified_name &&
        !add_real_key_owners(job, scope_mask, pshm_get_real_key(key, value)))
        return false;
    /* The host expects to get its own pointer back, and packing would lose it. */
    if (status == PMIX_SUCCESS && storage_key->value->type == PMIX_POINTER &&
        scope_mask & PSHM_SCOPE_INTERNAL)
        status = PMIX_ERR_NOT_SUPPORTED;
    if (status == PMIX_SUCCESS)
        status = pshm_encode(&job->segment.bfrops, storage_key->value, encoded);
    return status == PMIX_SUCCESS ||
           pshm_fail(&job->error, false, "the value of %.100s cannot be shared (%s)", key,
                     PMIx_Error_string(status));
}

void pshm_job_begin(struct pshm_job *job, uint32_t slot)
{
    if (pshm_writer_get_open_slot(job->writer) != slot) {
        pshm_writer_commit(job->writer);
        pshm_writer_begin(job->writer, slot);
    }
}

bool pshm_job_put(struct pshm_job *job, unsigned scope_mask, const char *key,
                  const pmix_value_t *value)
{
    PSHM_CLEANUP(pshm_encoded_clear) struct pshm_value encoded = {};
    struct pshm_storage_key storage_key;

    if (!value)
        return pshm_writer_put_by_name(job->writer, key, scope_mask, nullptr) == 0;
    return pshm_job_encode(job, scope_mask, key, value, &storage_key, &encoded) &&
           pshm_writer_put_by_name(job->writer, storage_key.name, scope_mask, &encoded) == 0;
}

bool pshm_job_set(struct pshm_job *job, uint32_t slot, const char *key, const pmix_value_t *value)
{
    pshm_job_begin(job, slot);
    return pshm_job_put(job, PSHM_SCOPE_INTERNAL, key, value);
}

void pshm_job_commit(struct pshm_job *job)
{
    if (pshm_job_has_writer(job))
        pshm_writer_commit(job->writer);
}

void pshm_job_abort(struct pshm_job *job)
{
    if (pshm_job_has_writer(job))
        pshm_writer_abort(job->writer);
}
