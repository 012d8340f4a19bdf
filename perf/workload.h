/* What the benchmark's ranks put and get, and the shared state in which they record results. */
#pragma once

#include "perf/phases.h"
#include "tests/support/layout.h"

enum get_kind {
    GET_ENDPOINT, /* each key of each peer, after a collecting fence */
    GET_JOBMAP,   /* each peer's PMIX_APP_RANK and PMIX_HOSTNAME */
    GET_MISS,     /* a key that no rank puts, with PMIX_OPTIONAL */
    GET_NB,       /* as GET_ENDPOINT, through PMIx_Get_nb */
    GET_DIRECT,   /* as GET_ENDPOINT, after a fence that collects nothing */
};

struct workload {
    uint32_t nodes, ppn;
    uint32_t bytes, keys; /* a rank's bytes are split evenly over its keys */
    uint32_t peers;       /* UINT32_MAX for all */
    uint32_t fences, passes, threads;
    enum distribution distribution;
    enum get_kind get;
    bool share_topology;
    char *mpi_program; /* replaces pmix-bench-rank, unless NULL; not valid in a rank */
};

#define KEY_PREFIX "bench."
#define KEY_STRING KEY_PREFIX "note"
#define KEY_MISSING "nobody.put.this"
#define BENCH_NSPACE "bench"
/* The size of the value that the null backend returns. */
#define NULL_GDS_SIZE_VARIABLE "PMIX_BENCH_VALUE_SIZE"

struct short_string {
    char text[32];
};

struct job_geometry workload_get_geometry(const struct workload *workload);
size_t workload_get_value_size(const struct workload *workload);
size_t workload_get_payload_size(const struct workload *workload);
uint32_t workload_get_peer_count(const struct workload *workload);
/* The difference between consecutive peers of a rank, which spreads them evenly over the job. */
uint32_t workload_get_peer_stride(const struct workload *workload);

/* A rank puts its endpoints, then a short string under KEY_NOTE. */
struct short_string format_endpoint_key(uint32_t index);
void fill_endpoint(pmix_rank_t rank, uint32_t index, size_t size, char *bytes);
/* The first eight bytes of an endpoint, which are cheap to compute. */
static inline uint64_t compute_endpoint_prefix(pmix_rank_t rank, uint32_t index)
{
    return ((uint64_t)index << 32 | (rank + 1)) * 0x9e3779b97f4a7c15;
}
struct short_string format_string_value(pmix_rank_t rank);

/* Calls `visit` with each key and value that `rank` puts, in order. */
void workload_visit_puts(const struct workload *workload, pmix_rank_t rank,
                         void (*visit)(const char *key, pmix_value_t *value, void *context),
                         void *context);
void workload_put_and_commit(const struct workload *workload, pmix_rank_t rank);

/* A file that the server and its ranks map. */
struct shared_state {
    struct phases phases; /* first, because an MPI rank maps only this member */
    struct workload workload;
    bool check_values;
    char expected_mode[16]; /* the ranks' access mode; empty for a stock gds */
    clockid_t server_clock;
    _Atomic uint64_t gets, get_cpu_time; /* of all ranks */
    _Atomic uint64_t server_time_before_gets;
    uint64_t bytes_after_fence[2]; /* the segment's, after the first and the last */
};

/* Returns the counter `name` from the value of PSHM_KEY_COUNTERS. */
uint64_t parse_counter(const char *counters, const char *name);
