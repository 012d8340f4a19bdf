/* pmix-direct-get: checks gets, and prints whether they are direct, that is, whether the client has
 * rebound this object's PMIx_Get() reference. A direct get must not leave the caller's thread.
 *
 *   gets             one session
 *   reinitialize     several sessions in one process
 *   finalize         other threads get while the main thread calls PMIx_Finalize()
 *   deny-mprotect    one session in which mprotect() fails on this executable */
#include "tests/fault/direct_get.h"

#include "tests/support/client.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEY "endpoint"

constexpr size_t VALUE_SIZE = 512;
constexpr unsigned GET_COUNT = 2000;
/* A get on the progress thread blocks the caller about once. Page faults can block it too. */
constexpr long MAX_SWITCH_COUNT = GET_COUNT / 20;
constexpr unsigned SESSION_COUNT = 3;
constexpr unsigned THREAD_COUNT = 4;

static pmix_proc_t peer;
static uint32_t job_size, value_version;
static atomic_uint hit_count;

static bool is_get_direct(void)
{
    pmix_value_t *value = nullptr;
    pmix_status_t status =
        PMIx_Get(&self, "shmem.direct_get", &TRUE_INFO(PMIX_OPTIONAL), 1, &value);

    if (status == PMIX_ERR_NOT_FOUND)
        return false;
    check_status(status, "getting shmem.direct_get");
    EXPECT(value->type == PMIX_BOOL && value->data.flag, "shmem.direct_get is not PMIX_BOOL true");
    PMIX_VALUE_RELEASE(value);
    return true;
}

/* Returns the status of the get. Exits if the value is incorrect. */
static pmix_status_t get_peer_value(void)
{
    pmix_value_t *value;
    pmix_status_t status = PMIx_Get(&peer, KEY, nullptr, 0, &value);

    if (status != PMIX_SUCCESS)
        return status;
    EXPECT(is_endpoint(value, &peer, KEY, value_version, VALUE_SIZE),
           "%s of rank %u is not version %u", KEY, peer.rank, value_version);
    /* PMIX_VALUE_RELEASE() may call libpmix, which another thread may have finalized. */
    free(value->data.bo.bytes);
    free(value);
    return PMIX_SUCCESS;
}

static void check_peer_key(void)
{
    MUST(get_peer_value());
}

static void check_job_key(void)
{
    pmix_proc_t wildcard = make_proc(self.nspace, PMIX_RANK_WILDCARD);
    pmix_value_t *value;

    MUST(PMIx_Get(&wildcard, PMIX_JOB_SIZE, nullptr, 0, &value));
    EXPECT(value->type == PMIX_UINT32 && value->data.uint32 == job_size, "PMIX_JOB_SIZE is not %u",
           job_size);
    PMIX_VALUE_RELEASE(value);
}

static void check_missing_key(pmix_rank_t rank, const char *key)
{
    pmix_proc_t proc = make_proc(self.nspace, rank);
    pmix_value_t *value;
    pmix_status_t status = PMIx_Get(&proc, key, &TRUE_INFO(PMIX_OPTIONAL), 1, &value);

    EXPECT(status == PMIX_ERR_NOT_FOUND, "getting %s of rank %d: %s, expected PMIX_ERR_NOT_FOUND",
           key, (int)rank, PMIx_Error_string(status));
}

static void check_missing_peer_key(void)
{
    check_missing_key(peer.rank, "missing");
}

static void check_missing_job_key(void)
{
    check_missing_key(PMIX_RANK_WILDCARD, "pmix.missing");
}

static long get_switch_count(void)
{
    struct rusage usage;

    EXPECT(getrusage(RUSAGE_THREAD, &usage) == 0, "getrusage(RUSAGE_THREAD) failed");
    return usage.ru_nvcsw;
}

static void check_gets(void)
{
    static const struct {
        const char *name;
        void (*check_get)(void);
    } cases[] = {
        {"a peer's key", check_peer_key},
        {"a job-level key", check_job_key},
        {"a missing key of a peer", check_missing_peer_key},
        {"a missing job-level key", check_missing_job_key},
    };
    bool is_direct = is_get_direct();
    unsigned initial_interposed_count = get_interposed_count ? get_interposed_count() : 0;

    for (size_t i = 0; i < countof(cases); i++) {
        long initial_switch_count = get_switch_count();
        for (unsigned j = 0; j < GET_COUNT; j++)
            cases[i].check_get();

        long switch_count = get_switch_count() - initial_switch_count;
        EXPECT(!is_direct || switch_count <= MAX_SWITCH_COUNT,
               "%u direct gets of %s caused %ld voluntary context switches", GET_COUNT,
               cases[i].name, switch_count);
    }
    printf("rank %u: gets are %s\n", self.rank, is_direct ? "direct" : "indirect");
    if (get_interposed_count)
        printf("rank %u: %u of %zu gets were interposed\n", self.rank,
               get_interposed_count() - initial_interposed_count, countof(cases) * GET_COUNT);
}

static void start_session(unsigned version)
{
    client_init();
    job_size = get_job_size(self.nspace);
    peer = make_proc(self.nspace, (self.rank + 1) % job_size);
    value_version = version;
    put_endpoint(PMIX_GLOBAL, KEY, version, VALUE_SIZE);
    MUST(PMIx_Commit());
    MUST(fence_job(true));
    check_gets();
}

static void finish_session(void)
{
    client_finish();

    pmix_status_t status = get_peer_value();
    EXPECT(status == PMIX_ERR_INIT, "a get after PMIx_Finalize: %s, expected PMIX_ERR_INIT",
           PMIx_Error_string(status));
}

void run_session(unsigned version)
{
    start_session(version);
    finish_session();
}

/* libpmix may instead leave a get blocked until the process exits. */
static void *get_until_error(void *)
{
    while (get_peer_value() == PMIX_SUCCESS)
        hit_count++;
    return nullptr;
}

static void finalize_during_gets(void)
{
    start_session(1);
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        pthread_t thread;

        EXPECT(pthread_create(&thread, nullptr, get_until_error, nullptr) == 0, "pthread_create");
        pthread_detach(thread);
    }
    while (hit_count < GET_COUNT)
        usleep(1000);
    finish_session();
    /* Lets a preempted get resume after PMIx_Finalize() has released its data. */
    usleep(50000);
}

/* Denies mprotect() on this executable only: dlopen(), malloc() and pthread_create() need it. */
static void deny_mprotect(void)
{
    [[gnu::weak]] extern const char __executable_start[], _end[];
    uint64_t start = (uintptr_t)__executable_start, end = (uintptr_t)_end;
    /* Both architectures that rebind are little-endian. */
    uint32_t low_word = offsetof(struct seccomp_data, args), high_word = low_word + 4;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 7),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, high_word),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, start >> 32, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, end >> 32, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_word),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)start),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)(end - start), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {countof(filter), filter};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        err(1, "cannot install the seccomp filter for mprotect");
}

int main(int argc, char **argv)
{
    enum {
        GETS,
        REINITIALIZE,
        FINALIZE,
        DENY_MPROTECT
    };
    static const char *const names[] = {"gets", "reinitialize", "finalize", "deny-mprotect",
                                        nullptr};

    EXPECT(argc == 2, "usage: pmix-direct-get gets | reinitialize | finalize | deny-mprotect");
    unsigned scenario = parse_name("the scenario", argv[1], names);

    if (scenario == DENY_MPROTECT)
        deny_mprotect();
    if (scenario == FINALIZE)
        finalize_during_gets();
    else
        for (unsigned i = 1; i <= (scenario == REINITIALIZE ? SESSION_COUNT : 1); i++)
            run_session(i);
    return 0;
}
