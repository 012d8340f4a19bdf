/* pmix-churn: ranks of one node that rewrite two keys while threads read them.
 *
 * The ranks share their progress through a mapped file in $PMIX_SERVER_TMPDIR, not through PMIx.
 * A reader therefore knows the minimum valid version, and no fence blocks on a killed rank. */
#include "shmem/attach/socket.h"
#include "shmem/reader/lookup.h"
#include "shmem/util/cleanup.h"
#include "tests/fault/process.h"
#include "tests/support/client.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const char usage[] =
    "usage: pmix-churn no-fault|stop-rank|kill-rank|kill-server COMMITS BYTES THREADS SEED\n"
    "Rank 0 commits COMMITS times, and rank 1 until the end. Every rank reads both with THREADS\n"
    "threads. Rank 0 stops or kills rank 1, or kills the server, at random times derived from "
    "SEED.";

enum scenario {
    NO_FAULT,
    STOP_RANK,
    KILL_RANK,
    KILL_SERVER
};

constexpr int WRITER_COUNT = 2;
constexpr int MAX_THREADS = 16;
/* Mean number of commits between SIGSTOP and SIGCONT, and between SIGCONT and SIGSTOP. */
constexpr int STOP_PERIOD = 10;

static const char *const keys[] = {"churn.first", "churn.second"};

static struct shared_state {
    _Atomic uint32_t committed[WRITER_COUNT];
    _Atomic pid_t pid_of_rank_1;
    _Atomic uint32_t started_reader_count, finished_rank_count;
    _Atomic bool is_done;
} *shared;

static enum scenario scenario;
static uint32_t commit_count, base_size, thread_count, seed;
static _Atomic uint64_t get_count;

/* A value's size gives the low bits of its version, and varies so that blocks split and coalesce.
 */
constexpr int SIZE_COUNT = 64;

static size_t get_value_size(uint32_t version)
{
    return base_size + version % SIZE_COUNT;
}

/* The scope is local because libpmix 7 keeps every remote put until the next collecting fence. */
static void commit_version(uint32_t version)
{
    for (size_t i = 0; i < countof(keys); i++)
        put_endpoint(PMIX_LOCAL, keys[i], version, get_value_size(version));
    MUST(PMIx_Commit());
    shared->committed[self.rank] = version;
}

/* Checks that the value is consistent and has at least version `min_version`. Returns its version.
 */
static uint32_t read_key(const pmix_proc_t *writer, const char *key, uint32_t min_version)
{
    pmix_value_t *value;
    MUST(PMIx_Get(writer, key, &TRUE_INFO(PMIX_OPTIONAL), 1, &value));
    uint32_t max_version = shared->committed[writer->rank] + 1;
    uint32_t version =
        min_version + (uint32_t)(value->data.bo.size - get_value_size(min_version)) % SIZE_COUNT;
    while (version <= max_version &&
           !is_endpoint(value, writer, key, version, get_value_size(version)))
        version += SIZE_COUNT;
    EXPECT(version <= max_version, "rank %u: %s of rank %u matches no version from %u to %u",
           self.rank, key, writer->rank, min_version, max_version);
    PMIX_VALUE_RELEASE(value);
    get_count++;
    return version;
}

/* A commit is atomic, so neither key may have an older version than the previous read. */
static void check_writer_keys(void)
{
    for (pmix_proc_t writer = make_proc(self.nspace, 0); writer.rank < WRITER_COUNT;
         writer.rank++) {
        uint32_t version = shared->committed[writer.rank];
        for (size_t i = 0; writer.rank != self.rank && i <= countof(keys); i++)
            version = read_key(&writer, keys[i % countof(keys)], version);
    }
}

static void *run_reader(void *unused)
{
    check_writer_keys();
    shared->started_reader_count++;
    while (!shared->is_done) {
        check_writer_keys();
        /* Gets from the segment never block, so readers could starve the writers of CPU time. */
        sched_yield();
    }
    return unused;
}

static uint32_t get_random(uint32_t limit)
{
    static uint64_t call_count;
    return (uint32_t)(mix_seed((uint64_t)seed << 32 | call_count++) % limit);
}

static void rewrite_keys(void)
{
    uint32_t kill_version = scenario == KILL_RANK ? 2 + get_random(commit_count / 2) : 0,
             stop_count = 0;
    bool stopped = false;
    for (uint32_t version = 2; version <= commit_count; version++) {
        if (version == kill_version)
            signal_and_wait(shared->pid_of_rank_1, SIGKILL);
        if (scenario == STOP_RANK && get_random(STOP_PERIOD) == 0) {
            stopped = !stopped;
            stop_count += stopped;
            if (stopped)
                signal_and_wait(shared->pid_of_rank_1, SIGSTOP);
            else
                kill(shared->pid_of_rank_1, SIGCONT);
        }
        commit_version(version);
    }
    if (stopped)
        kill(shared->pid_of_rank_1, SIGCONT);
    printf("commits=%u stops=%u\n", commit_count, stop_count);
}

static void rewrite_and_measure(void)
{
    struct pshm_mapping mapping;
    uint64_t initial_rss = read_proc_status_size(getppid(), "RssAnon");
    map_segment(&mapping);
    rewrite_keys();
    printf("segment=%" PRIu64 " server_growth=%" PRId64 "\n", pshm_mapping_get_size(&mapping),
           (int64_t)(read_proc_status_size(getppid(), "RssAnon") - initial_rss));
    pshm_mapping_close(&mapping);
}

/* Reads the segment directly, because PMIx_Get fails after the server connection is lost. */
static void check_last_commit(struct pshm_mapping *mapping)
{
    pmix_proc_t writer = make_proc(self.nspace, 1);
    uint32_t version = shared->committed[writer.rank];
    for (size_t i = 0; i < countof(keys); i++) {
        struct pshm_value stored;
        EXPECT(pshm_get_by_name(mapping, writer.rank, keys[i], PSHM_SCOPE_LOCAL, &stored) == 0,
               "key %s is not in the segment", keys[i]);
        pmix_value_t value = {PMIX_BYTE_OBJECT, .data.bo = {stored.bytes, stored.size}};
        version += i == 0 && stored.size != get_value_size(version);
        EXPECT(is_endpoint(&value, &writer, keys[i], version, get_value_size(version)),
               "key %s does not have version %u", keys[i], version);
        pshm_value_clear(&stored);
    }
}

/* Between commits the segment contains two values for each writer. It contains more only while the
 * server has an open transaction. */
static void kill_server_in_transaction(void)
{
    pid_t server = getppid();
    struct pshm_mapping mapping;
    struct pshm_error error;
    unsigned attempt_count = 0;
    map_segment(&mapping);
    EXPECT(setsid() > 0, "cannot leave the server's process group");
    for (;; kill(server, SIGCONT)) {
        usleep(get_random(1000));
        signal_and_wait(server, SIGSTOP);
        attempt_count++;
        if (mapping.header->counters.bytes >= (WRITER_COUNT * countof(keys) + 1) * base_size)
            break;
    }
    /* Otherwise rank 1 could mistake the lost connection for a completed commit. */
    signal_and_wait(shared->pid_of_rank_1, SIGKILL);
    signal_and_wait(server, SIGKILL);
    check_last_commit(&mapping);
    EXPECT(pshm_attach_request_fd(get_attach_socket_name(), 1000, &error) < 0,
           "the attach socket still accepts connections");
    printf("killed the server in a transaction at attempt %u: commit intact, socket closed\n",
           attempt_count);
    _exit(0);
}

static void map_shared_state(void)
{
    PSHM_AUTO_FREE char *path =
        format_string("%s/churn.%s", getenv("PMIX_SERVER_TMPDIR"), self.nspace);
    PSHM_AUTO_CLOSE int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(*shared)) != 0)
        err(1, "%s", path);
    shared = mmap(nullptr, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        err(1, "mapping %s", path);
}

static void wait_for_count(const _Atomic uint32_t *count, uint32_t expected)
{
    while (*count < expected)
        usleep(1000);
}

static void run_scenario(uint32_t rank_count)
{
    wait_for_count(&shared->started_reader_count, rank_count * thread_count);
    if (self.rank == 0 && scenario == KILL_SERVER)
        kill_server_in_transaction();
    if (self.rank == 0) {
        rewrite_and_measure();
        shared->is_done = true;
    }
    for (uint32_t version = 2; self.rank == 1 && !shared->is_done; version++)
        commit_version(version);
}

int main(int argc, char **argv)
{
    static const char *const scenario_names[] = {"no-fault", "stop-rank", "kill-rank",
                                                 "kill-server", nullptr};
    pthread_t readers[MAX_THREADS];
    EXPECT(argc == 6, "%s", usage);
    scenario = parse_name("the scenario", argv[1], scenario_names);
    commit_count = parse_number("COMMITS", argv[2], 2, INT32_MAX);
    base_size = parse_number("BYTES", argv[3], 8, INT32_MAX);
    thread_count = parse_number("THREADS", argv[4], 0, MAX_THREADS);
    seed = parse_number("SEED", argv[5], 0, UINT32_MAX);

    client_init();
    map_shared_state();
    uint32_t rank_count = get_job_size(self.nspace), started = 0;
    PSHM_AUTO_FREE char *access_mode = get_access_mode(&self);
    if (self.rank == 1)
        shared->pid_of_rank_1 = getpid();
    if (self.rank < WRITER_COUNT)
        commit_version(1);
    MUST(fence_job(false));

    for (; started < thread_count; started++)
        EXPECT(pthread_create(&readers[started], nullptr, run_reader, nullptr) == 0,
               "pthread_create");
    run_scenario(rank_count);
    while (started > 0)
        pthread_join(readers[--started], nullptr);
    check_writer_keys();
    shared->finished_rank_count++;
    wait_for_count(&shared->finished_rank_count, rank_count - (scenario == KILL_RANK));
    printf("rank %u of %s: %" PRIu64 " gets ok, mode %s\n", self.rank, self.nspace, get_count,
           access_mode);
    MUST(PMIx_Finalize(nullptr, 0));
    return 0;
}
