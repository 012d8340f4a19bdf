/* The module, linked into this process and given one job at a time.
 *
 * libpmix runs, for its bfrops modules and its event base, but hash is replaced by a mock that
 * accepts every value and finds none. Whatever a test detects is therefore a fault of the module.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "gds/server/job.h"

#define HARNESS_NSPACE "job1"

#define REQUIRE(condition)                                                                    \
    ((condition)                                                                              \
         ? (void)0                                                                            \
         : (fprintf(stderr, "%s:%d: assertion failed: %s\n", __FILE__, __LINE__, #condition), \
            abort()))

/* The mock's calls since the last registration began. */
struct mock_hash {
    unsigned store_count;
    unsigned fetch_count;
};

extern struct pshm_server harness_server;
extern struct mock_hash mock_hash;

/* A job of four ranks on two nodes, with every kind of job info. */
extern const char harness_sample_job[];

/* Starts libpmix and harness_server, with a small max_size. Later calls do nothing. */
void harness_start(void);

/* Registers a job from a description, whose lines are "KEY TYPE TEXT". TYPE is s (string),
 * n (number), h (16-bit number), r (rank), b (bytes), p (a process), 0 (NULL string), ! (NULL
 * array), or [ for an array of the lines up to one that is "]". The key q is a qualifier. */
pmix_status_t harness_register_job(const char *description);
/* NULL if none is registered. */
struct pshm_job *harness_get_job(void);
/* Has the signature of a cmocka teardown function. */
int harness_deregister_job(void **state);

/* Commits the keys "uint32", "string", "bytes" and "packed" for a rank: one of each encoding. */
void harness_commit(pmix_rank_t rank);

/* Returns the warning that the module has logged since the last call, or NULL. */
const char *harness_take_warning(void);

/* Aborts if the job has a segment in which the verifier finds an error. */
void harness_verify_segment(void);
