/* Released names. Programs rely on these spellings, so each is defined once, here. */
#pragma once

/* Holds the name of the attach socket in a client's environment. */
#define PSHM_ENV_ATTACH_SOCKET "PMIX_SHM_DOOR"
/* /proc/net/unix shows every attach socket as "@" and a name with this prefix. */
#define PSHM_ATTACH_SOCKET_PREFIX "pmix-shm."

/* Of the namespace of a Slurm step, before JOB.STEP. */
#define PSHM_SLURM_PREFIX "slurm.pmix."

/* A PMIx key at the caller's own rank. On an attached client it is "segment", or "segment,fast" if
 * the fast-get library served the get. It is not found on any other client. */
#define PSHM_KEY_ACCESS_MODE "shmem.path"
#define PSHM_MODE_SEGMENT "segment"
#define PSHM_MODE_SEGMENT_FAST "segment,fast"
/* Likewise. It is true if the get was a direct one through a rebound reference, or else not found.
 */
#define PSHM_KEY_DIRECT_GET "shmem.direct_get"
/* A PMIx key at PMIX_RANK_WILDCARD, on the server or an attached client: the job's counters on this
 * node, as pshm_format_counters() gives them. */
#define PSHM_KEY_COUNTERS "shmem.counters"

/* The counters and the access mode whose released names differ from the source's terms. */
#define PSHM_COUNTER_FALLBACKS "fallen_back"
#define PSHM_COUNTER_INVALIDATED "withdrawn"
#define PSHM_ACCESS_NAME_NO_SOCKET "no_door"

/* Likewise, the inspector's JSON members and columns, and its suffix for an invalidated scope. */
#define PSHM_FIELD_ATTACH_SOCKET "door"
#define PSHM_FIELD_ACCESS_MODE "path"
#define PSHM_FIELD_BFROPS_MODULE "packing"
#define PSHM_FIELD_ERROR "fault"
#define PSHM_FIELD_ERRORS "faults"
#define PSHM_FIELD_ERROR_COUNT "faults_found"
#define PSHM_SCOPE_SUFFIX_INVALIDATED "," PSHM_COUNTER_INVALIDATED

/* The stems of log lines that sites search for. */
#define PSHM_LOG_PREFIX "pmix-shm: "
#define PSHM_LOG_FALLBACK "gets its data over the socket: "
#define PSHM_LOG_USING_HASH "using hash: "
#define PSHM_LOG_CORRUPT "damaged: "
#define PSHM_LOG_TRUNCATED "truncated: "

/* Names of checks in the output of `pmix-shm-inspect doctor`. */
#define PSHM_CHECK_ATTACH_SOCKET "door"
#define PSHM_CHECK_PLUGIN "hook"
