#include "gds/server/fence.h"

#include "gds/libpmix/process.h"
#include "gds/server/store.h"
#include "gds/server/transaction.h"
#include "shmem/util/log.h"

bool pshm_server_has_shared_job(const struct pshm_server *server)
{
    const struct pshm_job *job;

    LIST_FOREACH (job, &server->jobs, link)
        if (pshm_job_is_shared(job))
            return true;
    return false;
}

static void expect_bytes(struct pshm_job *job, uint64_t size)
{
    if (pshm_job_has_writer(job))
        pshm_writer_expect(job->writer, size);
}

/* The server has a local rank's own commits, which may be newer than the fence's data. */
static bool is_local_rank(const struct pshm_job *job, pmix_rank_t rank)
{
    return pshm_job_is_shared(job) && rank < job->segment.mapping->rank_count &&
           job->segment.mapping->slots[rank].access_mode != PSHM_ACCESS_NONE;
}

/* A local rank's deletions are announced again, as with hash, so that clients on the socket update
 * their caches as early. */
static pmix_status_t store_rank(struct pshm_job *job, struct pshm_modex *modex)
{
    bool is_local = is_local_rank(job, modex->proc.rank);
    pmix_status_t status;

    while ((status = pshm_modex_next_value(modex)) == PMIX_SUCCESS) {
        if (!is_local)
            status = pshm_store_value(job, &modex->proc, modex->scope, modex->key, modex->value);
        if (status != PMIX_SUCCESS)
            return pshm_fail(&modex->error, status, "the value of %.100s cannot be stored (%s)",
                             modex->key, PMIx_Error_string(status));
        if (modex->scope != PMIX_REMOTE)
            pshm_modex_announce_deletion(
                modex, job ? pshm_nspace_find_peer(job->nspace, modex->proc.rank) : nullptr);
    }
    return status == PSHM_MODEX_END ? PMIX_SUCCESS : status;
}

pmix_status_t pshm_server_store_modex(struct pshm_server *server, struct pshm_modex *modex)
{
    pmix_nspace_t nspace = "";
    struct pshm_job *job = nullptr;
    pmix_status_t status;

    while ((status = pshm_modex_next_rank(modex)) == PMIX_SUCCESS) {
        if (strcmp(nspace, modex->proc.nspace) != 0) {
            expect_bytes(job, 0);
            job = pshm_job_find(server, memcpy(nspace, modex->proc.nspace, sizeof(nspace)));
        }
        expect_bytes(job, pshm_modex_get_remaining_size(modex) + 1);
        status = store_rank(job, modex);
        if (status != PMIX_SUCCESS)
            break;
        pshm_job_commit(job);
    }
    pshm_job_abort(job);
    expect_bytes(job, 0);
    if (status != PSHM_MODEX_END) {
        pshm_log_warning("the data of a fence is refused on %s: %s", pshm_get_own_hostname(),
                         modex->error.text);
        return status;
    }
    LIST_FOREACH (job, &server->jobs, link)
        if (modex->part_count > 0 && pshm_modex_includes(modex, job->name))
            pshm_job_get_counters(job)->fences++;
    return PMIX_SUCCESS;
}
