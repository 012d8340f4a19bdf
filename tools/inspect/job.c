#include "tools/inspect/job.h"

#include "shmem/reader/pairs.h"
#include "shmem/reader/verifier.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

constexpr int ATTACH_TIMEOUT_MS = 5000;

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static int map_segment(struct pshm_inspected_job *job, struct pshm_error *error)
{
    int rc = pshm_mapping_open(&job->mapping, job->fd, error);

    if (rc < 0)
        return rc;
    memcpy(&job->header, job->mapping.header, sizeof job->header);
    TERMINATE(job->header.nspace);
    TERMINATE(job->header.bfrops_module);
    TERMINATE(job->header.pmix_version);
    job->uid = job->header.uid;

    const struct pshm_pairs *pairs = pshm_get_pairs(&job->mapping);
    if (pairs)
        job->pairs = pshm_load_pairs(pairs);
    return 0;
}

int pshm_attach_job(struct pshm_inspected_job *job, const char *socket_name,
                    struct pshm_error *error)
{
    struct stat status;
    int rc;

    *job = (struct pshm_inspected_job){
        .fd = pshm_attach_request_fd(socket_name, ATTACH_TIMEOUT_MS, error)};
    rc = job->fd < 0 ? job->fd : map_segment(job, error);
    if (rc < 0) {
        pshm_close_job(job);
        return rc;
    }
    snprintf(job->address.text, sizeof job->address.text, "%s", socket_name);
    /* The header's uid is trusted only if root owns the segment. */
    if (fstat(job->fd, &status) == 0 && status.st_uid != 0)
        job->uid = status.st_uid;
    return 0;
}

void pshm_close_job(struct pshm_inspected_job *job)
{
    pshm_mapping_close(&job->mapping);
    pshm_close_variable(&job->fd);
}

void pshm_exit_on_open_error(const char *name, int rc, const struct pshm_error *error)
{
    bool is_format_error =
        rc == -EMEDIUMTYPE || rc == -EPROTONOSUPPORT || rc == -ENODATA || rc == -EBADMSG;

    errx(is_format_error ? PSHM_EXIT_UNREADABLE : PSHM_EXIT_FAILED, "%s: %s", name, error->text);
}

void pshm_open_snapshot(struct pshm_inspected_job *job, const char *path, bool verify_checksum)
{
    struct pshm_error error;
    int rc;

    /* Without O_NONBLOCK, open() blocks on a FIFO. */
    *job = (struct pshm_inspected_job){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (job->fd < 0)
        err(PSHM_EXIT_FAILED, "%s", path);
    rc = pshm_snapshot_read_trailer(job->fd, &job->snapshot, &error);
    if (rc == 0 && verify_checksum && !job->snapshot.checksum_valid)
        rc = pshm_fail(&error, -EBADMSG, PSHM_LOG_CORRUPT "checksum mismatch; run 'verify'");
    if (rc == 0)
        rc = map_segment(job, &error);
    /* With a checksum mismatch, an unknown magic or version indicates corruption. */
    if ((rc == -EMEDIUMTYPE || rc == -EPROTONOSUPPORT) && job->snapshot.checksum_offset &&
        !job->snapshot.checksum_valid)
        rc = pshm_fail(&error, -EBADMSG, PSHM_LOG_CORRUPT "the header at offset 0 is not valid");
    if (rc < 0)
        pshm_exit_on_open_error(path, rc, &error);
}

char *pshm_get_job_user(const struct pshm_inspected_job *job)
{
    const struct passwd *user;

    if (job->uid == PSHM_NO_UID)
        return nullptr;
    /* A snapshot may come from a node with a different user database. */
    user = pshm_is_live_job(job) ? getpwuid(job->uid) : nullptr;
    return user ? pshm_format("%s", user->pw_name) : pshm_format("%" PRIu32, job->uid);
}

char *pshm_get_node_name(struct pshm_inspected_job *job, uint32_t node)
{
    uint32_t slot = pshm_get_node_slot(&job->mapping, node);
    struct pshm_value value;
    int rc = pshm_get_by_name(&job->mapping, slot, "pmix.hname",
                              PSHM_SCOPE_INTERNAL | PSHM_INCLUDE_INVALIDATED, &value);

    if (rc == -ENOENT)
        return nullptr;
    pshm_exit_on_read_error(job, slot, rc);
    if (value.encoding == PSHM_ENCODING_STRING)
        return value.bytes;
    pshm_value_clear(&value);
    return nullptr;
}

void pshm_exit_on_read_error(const struct pshm_inspected_job *job, uint32_t slot, int rc)
{
    if (rc >= 0)
        return;

    struct pshm_slot_name name = slot == pshm_get_pairs_slot(&job->mapping)
                                     ? (struct pshm_slot_name){"the PMI pairs"}
                                     : pshm_format_slot_name(&job->mapping, slot);
    if (rc == -EBADMSG)
        errx(PSHM_EXIT_UNREADABLE, PSHM_LOG_CORRUPT "the values of %s cannot be read; run 'verify'",
             name.text);
    errx(PSHM_EXIT_FAILED, "cannot read the values of %s: %s", name.text, strerror(-rc));
}
