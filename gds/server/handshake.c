/* libpmix passes the handshake to assign_module() before it accepts the connection. If it then
 * rejects the peer, it closes the socket and relies on the peer being destroyed at once: a later
 * destruction would close the same descriptor number again. So a handshake holds no reference to
 * its peer. It is identified by the inode of the socket, because the peer's address, index and
 * descriptor are all reused by the next connection. */
#include "gds/server/handshake.h"

#include <sys/stat.h>

#include "gds/common/handshake.h"
#include "shmem/util/array.h"

/* Returns 0 if `fd` is not open. */
static ino_t get_inode(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static enum pshm_access_mode get_access_mode(const struct pshm_job *job,
                                             const struct pshm_handshake *handshake)
{
    if (handshake->access_mode == PSHM_ACCESS_NONE ||
        handshake->access_mode >= PSHM_ACCESS_MODE_COUNT)
        return PSHM_ACCESS_BAD_FORMAT;
    if (handshake->access_mode == PSHM_ACCESS_ATTACHED &&
        handshake->segment != pshm_hash_bytes(job->segment.mapping->header->id, PSHM_ID_SIZE).hash)
        return PSHM_ACCESS_BAD_FORMAT;
    return handshake->access_mode;
}

static void remove_pending_client(struct pshm_job *job, size_t index)
{
    job->pending_clients[index] = job->pending_clients[--job->pending_count];
}

/* Also removes the rank's reports and the handshakes of its closed connections, so that none
 * accumulate. */
static void add_pending_client(struct pshm_job *job, const struct pshm_pending_client *client)
{
    for (size_t i = job->pending_count; i-- > 0;) {
        const struct pshm_pending_client *earlier = &job->pending_clients[i];

        if (earlier->rank == client->rank &&
            (earlier->fd < 0 || get_inode(earlier->fd) != earlier->inode))
            remove_pending_client(job, i);
    }
    if ((client->fd < 0 || client->inode != 0) &&
        PSHM_RESERVE(job->pending_clients, job->pending_capacity, job->pending_count + 1) == 0)
        job->pending_clients[job->pending_count++] = *client;
}

void pshm_server_parse_handshake(struct pshm_server *server, const char *modules)
{
    struct pshm_handshake handshake;
    struct pshm_job *job;

    if (!pshm_handshake_parse(modules, &handshake))
        return;
    LIST_FOREACH (job, &server->jobs, link) {
        const struct pmix_peer_t *peer =
            pshm_job_is_shared(job) && pshm_hash_string(job->name).hash == handshake.job
                ? pshm_nspace_find_peer(job->nspace, handshake.rank)
                : nullptr;
        int fd = peer ? pshm_peer_get_info(peer).fd : -1;

        if (fd >= 0)
            add_pending_client(job,
                               &(struct pshm_pending_client){handshake.rank, fd, get_inode(fd),
                                                             get_access_mode(job, &handshake)});
    }
}

void pshm_record_fallback_report(struct pshm_job *job, const struct pshm_attach_request *report)
{
    if (report->rank < job->segment.mapping->rank_count &&
        report->access_mode >= PSHM_ACCESS_EXCLUDED && report->access_mode < PSHM_ACCESS_MODE_COUNT)
        add_pending_client(job, &(struct pshm_pending_client){.rank = report->rank,
                                                              .fd = -1,
                                                              .access_mode = report->access_mode});
}

enum pshm_access_mode pshm_consume_handshake(struct pshm_job *job,
                                             const struct pshm_peer_info *client)
{
    struct pshm_pending_client found = {.fd = -1, .access_mode = PSHM_ACCESS_NO_COMPONENT};
    ino_t inode = get_inode(client->fd);

    for (size_t i = job->pending_count; i-- > 0;) {
        const struct pshm_pending_client *pending = &job->pending_clients[i];

        if (pending->fd < 0 ? pending->rank == client->rank && found.fd < 0
                            : pending->inode == inode) {
            found = *pending;
            remove_pending_client(job, i);
        }
    }
    /* A shared job without a listener has released its descriptors. */
    if (!pshm_job_is_shared(job) ||
        (found.access_mode == PSHM_ACCESS_NO_SOCKET && job->listener_fd < 0))
        return PSHM_ACCESS_NO_SEGMENT;
    return found.access_mode;
}
