/* An open segment, live or in a snapshot. Its contents are untrusted, and its owner may modify them
 * at any time. */
#pragma once

#include "gds/common/variables.h"
#include "shmem/attach/socket.h"
#include "shmem/reader/lookup.h"
#include "shmem/reader/snapshot.h"
#include "tools/inspect/support.h"

#define PSHM_AUTO_JOB PSHM_CLEANUP(pshm_close_job)

struct pshm_inspected_job {
    struct pshm_mapping mapping;
    struct pshm_header header; /* a private copy, whose strings are terminated */
    struct pshm_pairs pairs;   /* a private copy; zero if there is none */
    int fd;
    uint32_t uid;                       /* or PSHM_NO_UID */
    struct pshm_attach_address address; /* empty for a snapshot */
    struct pshm_snapshot_info snapshot;
};

static inline bool pshm_is_live_job(const struct pshm_inspected_job *job)
{
    return job->address.text[0] != '\0';
}

/* Not a slot of the segment: it stands for the PMI pairs, which are selected and read like one. */
static inline uint32_t pshm_get_pairs_slot(const struct pshm_mapping *mapping)
{
    return pshm_get_job_slot(mapping) + 1;
}

/* Attaches to the job at `socket_name`. Returns 0, or an error of pshm_attach_request_fd() or
 * pshm_mapping_open(). */
int pshm_attach_job(struct pshm_inspected_job *job, const char *socket_name,
                    struct pshm_error *error);

/* Opens the snapshot at `path`, or exits. */
void pshm_open_snapshot(struct pshm_inspected_job *job, const char *path, bool verify_checksum);

/* Exits with the status for `rc`, the error from opening the job or snapshot `name`. */
[[noreturn]] void pshm_exit_on_open_error(const char *name, int rc, const struct pshm_error *error);

void pshm_close_job(struct pshm_inspected_job *job);

/* These return an allocated string, or NULL if the name is unknown. */
char *pshm_get_job_user(const struct pshm_inspected_job *job);
char *pshm_get_node_name(struct pshm_inspected_job *job, uint32_t node);

/* Exits unless rc, the result of reading a slot, is 0. */
void pshm_exit_on_read_error(const struct pshm_inspected_job *job, uint32_t slot, int rc);
