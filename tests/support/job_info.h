/* Builds the job info that each type of host registers with its PMIx server. */
#pragma once

#include "tests/support/infos.h"
#include "tests/support/layout.h"

enum host_type {
    /* Flat job keys, both maps and one PMIX_PROC_DATA array for each rank, as Slurm 24.11 sends
     * them: only local ranks have a local rank, and every rank has the server's own node id. */
    HOST_TYPE_SLURM,
    /* Session, job, app, node and proc arrays, all complete, and both maps. */
    HOST_TYPE_PRRTE,
    /* The job's size and both maps. */
    HOST_TYPE_MAPS,
    /* Also each rank's PMIX_APPNUM, and a PMIX_NUM_NODES that counts nodes outside the job. */
    HOST_TYPE_SPARSE,
};
extern const char *const host_type_names[];

constexpr int JOB_SESSION_ID = 7;

/* Host-defined keys. Every host type sets the job key; HOST_TYPE_PRRTE also sets one for each rank,
 * node, app and session. The value is TEST_VALUE_BASE plus the rank, node ID or app number. */
#define KEY_JOB_TEST_VALUE "host.job"
#define KEY_RANK_TEST_VALUE "host.rank"
#define KEY_NODE_TEST_VALUE "host.node"
#define KEY_APP_TEST_VALUE "host.app"
#define KEY_SESSION_TEST_VALUE "host.session"
constexpr int TEST_VALUE_BASE = 1000;

struct job {
    pmix_nspace_t nspace;
    struct layout layout;
    enum host_type host_type;
    pmix_proc_t parent; /* the spawner; its namespace is empty for any other job */
};

/* The job info for the server of `node`, with capacity for a few more entries. The server must have
 * been started, since libpmix encodes the maps. */
struct infos job_create_info(const struct job *job, uint32_t node, const char *tmpdir);
