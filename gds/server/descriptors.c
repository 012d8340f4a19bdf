#include "gds/server/descriptors.h"

#include <limits.h>
#include <poll.h>
#include <stdcountof.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "gds/server/listener.h"

constexpr size_t DESCRIPTORS_PER_SEGMENT = 3;
/* A host needs a socket and three pipes for each rank that it starts, and some transient ones. */
constexpr size_t HOST_DESCRIPTORS_PER_RANK = 4;
constexpr size_t HOST_TRANSIENT_DESCRIPTORS = 12;
/* Other jobs release their descriptors this much earlier, since the host's needs are unknown. */
constexpr size_t HEADROOM = 256;

#define SHORTAGE "the server is short of descriptors (ulimit -n)"

/* Opens nothing. The kernel allocates low numbers first, so the search starts at the limit. */
static bool has_free_descriptors(size_t required_count)
{
    struct pollfd batch[128];
    struct rlimit limit;
    size_t free_count = 0;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return true;
    for (int end = (int)MIN(limit.rlim_cur, INT_MAX); end > 0 && free_count < required_count;) {
        nfds_t count = MIN((size_t)end, countof(batch));

        for (nfds_t i = 0; i < count; i++)
            batch[i] = (struct pollfd){.fd = --end};
        (void)poll(batch, count, 0);
        for (nfds_t i = 0; i < count; i++)
            free_count += batch[i].revents == POLLNVAL;
    }
    return free_count >= required_count;
}

static struct pshm_job *find_oldest_holder(const struct pshm_server *server,
                                           const struct pshm_job *excluded)
{
    struct pshm_job *oldest = nullptr;
    struct pshm_job *job;

    LIST_FOREACH (job, &server->jobs, link)
        if (job != excluded && job->listener_fd >= 0)
            oldest = job;
    return oldest;
}

static void release_descriptors(struct pshm_job *job)
{
    pshm_job_close_listener(job);
    pshm_writer_close_descriptors(job->writer);
    pshm_error_set(&job->fallback_reason, SHORTAGE);
}

static void reclaim_from_other_jobs(const struct pshm_server *server, const struct pshm_job *job,
                                    size_t required_count)
{
    for (struct pshm_job *oldest; (oldest = find_oldest_holder(server, job)) &&
                                  !has_free_descriptors(required_count + HEADROOM);)
        release_descriptors(oldest);
}

bool pshm_reserve_descriptors(struct pshm_job *job)
{
    size_t local_count = pshm_nspace_get_info(job->nspace).local_count;
    size_t required_count = DESCRIPTORS_PER_SEGMENT + HOST_TRANSIENT_DESCRIPTORS +
                            HOST_DESCRIPTORS_PER_RANK * (local_count == SIZE_MAX ? 0 : local_count);

    reclaim_from_other_jobs(job->server, job, required_count);
    return has_free_descriptors(required_count) || pshm_fail(&job->error, false, SHORTAGE);
}

void pshm_reclaim_descriptors(const struct pshm_server *server, struct pshm_job *job)
{
    reclaim_from_other_jobs(server, job, HOST_TRANSIENT_DESCRIPTORS);
    if (job && job->listener_fd >= 0 && !has_free_descriptors(HOST_TRANSIENT_DESCRIPTORS))
        release_descriptors(job);
}
