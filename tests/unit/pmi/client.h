/* The clients of a cluster, which do not use the codecs under test. A message is given as text: one
 * that ends with ';' is PMI-2 without its length, and any other is sent as it is. */
#pragma once

#include "tests/unit/pmi/cluster.h"
#include "tests/unit/shmem/fixture.h"

#define PMI1_INIT "cmd=init pmi_version=1 pmi_subversion=1\n"
#define PMI1_INIT_REPLY "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n"
#define PMI2_INIT "cmd=init pmi_version=2 pmi_subversion=0\n"
#define PMI2_INIT_REPLY "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n"
#define FENCE "cmd=kvs-fence;"
#define FENCE_REPLY "cmd=kvs-fence-response;rc=0;"
#define FENCE_FAILURE "cmd=kvs-fence-response;rc=-1;errmsg=the_step_has_failed;"

/* Starts a cluster with these members of struct cluster_options, and a session for each rank. */
#define START_JOB(...) start_job((struct cluster_options){__VA_ARGS__})
void start_job(struct cluster_options options);
int tear_down_cluster(void **);

/* The warnings that have been logged since the cluster started. */
extern unsigned warning_count;
extern char last_warning[1024];

/* The strings that these functions return stay valid for the next 31 calls. */
[[gnu::format(printf, 1, 2)]] const char *format_text(const char *format, ...);
const char *repeat_character(char character, size_t count);
/* Returns all bytes that have arrived. */
const char *receive_text(int fd);
const char *frame_reply(const char *text);

/* Each runs the cluster after it sends. */
void send_bytes(int fd, const char *bytes, size_t size);
void send_request(uint32_t rank, const char *request);

/* `expected` is "" if there must be no reply. */
#define assert_received(rank, expected) \
    assert_string_equal(receive_text(cluster.client_fds[rank]), frame_reply(expected))
#define assert_reply(rank, request, expected) \
    do {                                      \
        send_request(rank, request);          \
        assert_received(rank, expected);      \
    } while (false)

/* These use PMI-2, and do not escape. `expected` is NULL if the key must be absent. */
void put_pair(uint32_t rank, const char *key, const char *value);
void assert_pair(uint32_t rank, const char *key, const char *expected);
void run_barrier(void);

/* Asserts that `count` nodes have aborted the job, each with one warning, and the last with
 * `cause`. */
void assert_job_failed(unsigned count, const char *cause);
