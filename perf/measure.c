#include "perf/measure.h"

#include "perf/memory.h"
#include "perf/remote.h"
#include "tests/support/server.h"
#include "tests/support/support.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A backend whose first run takes longer than this is not run again. */
constexpr int SLOW_RUN_SECONDS = 20;
/* A run is killed below this much available memory, before the OOM killer starts. */
static const uint64_t min_available_memory = 512 << 20;

/* Passed as the backend to synthesize the other nodes' data instead of running the workload. */
static const enum backend synthesis_backend = BACKEND_COUNT;

static sigset_t get_handled_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

static const char interrupted[] = "interrupted";

static const char *wait_for_child(pid_t child, uint32_t timeout)
{
    sigset_t signals = get_handled_signals();
    uint64_t deadline = read_clock_ns(CLOCK_MONOTONIC) + timeout * UINT64_C(1000000000);
    for (;;) {
        int received = sigtimedwait(&signals, nullptr, &(struct timespec){.tv_nsec = 100000000});
        siginfo_t child_status = {};
        waitid(P_PID, child, &child_status, WEXITED | WNOHANG | WNOWAIT);
        if (received == SIGINT || received == SIGTERM)
            return interrupted;
        if (child_status.si_pid != 0)
            return child_status.si_code != CLD_EXITED ? "crashed"
                   : child_status.si_status           ? "failed"
                                                      : nullptr;
        if (read_clock_ns(CLOCK_MONOTONIC) > deadline)
            return "timed-out";
        if (memory_get_available() < min_available_memory)
            return "out-of-memory";
    }
}

static struct run_directories create_run_directories(const struct workload *workload)
{
    struct run_directories directories = {.temp = create_temp_directory()};
    if (workload->mpi_program) {
        directories.shm = format_string("/dev/shm/pmix-bench.XXXXXX");
        if (!mkdtemp(directories.shm))
            err(1, "creating %s", directories.shm);
    }
    return directories;
}

static void remove_run_directories(struct run_directories directories)
{
    remove_temp_directory(directories.temp);
    if (directories.shm)
        remove_temp_directory(directories.shm);
    free(directories.temp);
    free(directories.shm);
}

/* Returns the failure status, or NULL, after the child and all its ranks have exited. */
static const char *run_in_subprocess(const struct options *options, enum backend backend,
                                     int remote_fd, double *metrics)
{
    size_t size = METRIC_COUNT * sizeof(*metrics);
    double *shared = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(1, "mmap");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        shared[metric] = NAN;
    struct run_directories directories = create_run_directories(&options->workload);
    sigset_t signals = get_handled_signals(), old_mask;
    sigprocmask(SIG_BLOCK, &signals, &old_mask);
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    setpgid(child, 0);
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &old_mask, nullptr);
        /* The other series' memfd would count as the node's shared memory. */
        close_range(STDERR_FILENO + 1, remote_fd - 1, 0);
        closefrom(remote_fd + 1);
        if (backend == synthesis_backend)
            remote_synthesize(&options->workload, directories.temp, remote_fd);
        else
            run_workload(&options->workload, backend, directories, remote_fd, shared);
        _exit(0);
    }

    const char *failure = wait_for_child(child, options->timeout);
    kill(-child, SIGKILL);
    while (waitpid(-child, nullptr, 0) > 0)
        continue;
    remove_run_directories(directories);
    sigprocmask(SIG_SETMASK, &old_mask, nullptr);
    EXPECT(failure != interrupted, "%s", interrupted);
    memcpy(metrics, shared, size);
    munmap(shared, size);
    return failure;
}

static int compare_doubles(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void compute_medians(struct result *result, double (*runs)[METRIC_COUNT])
{
    uint32_t count = result->run_count;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        double sorted[MAX_REPEATS] = {};
        for (uint32_t run = 0; run < count; run++)
            sorted[run] = runs[run][metric];
        qsort(sorted, count, sizeof(*sorted), compare_doubles);
        result->metrics[metric] =
            result->failure || count == 0 ? NAN : (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    }
}

/* The runs of one job size on each backend. */
struct series {
    struct options options;
    int remote_fd;
    struct result results[BACKEND_COUNT];
    double runs[BACKEND_COUNT][MAX_REPEATS][METRIC_COUNT];
};

static void start_series(struct series *series, const struct options *options)
{
    series->options = *options;
    for (size_t i = 0; i < options->backend_count; i++)
        series->results[i] = (struct result){.backend = options->backends[i]};
    series->remote_fd = memfd_create("other-nodes", MFD_CLOEXEC);
    if (series->remote_fd < 0)
        err(1, "memfd_create");
    const char *failure =
        run_in_subprocess(options, synthesis_backend, series->remote_fd, series->runs[0][0]);
    EXPECT(!failure, "synthesizing the other nodes' data: %s", failure);
}

/* Runs the backend at `index` once more, unless it has failed or its first run was slow. */
static void add_run(struct series *series, size_t index)
{
    const struct options *options = &series->options;
    struct result *result = &series->results[index];
    if (result->failure ||
        (result->run_count > 0 && series->runs[index][0][METRIC_TOTAL_TIME] > SLOW_RUN_SECONDS))
        return;
    double *metrics = series->runs[index][result->run_count++];
    fprintf(stderr, "%u x %u ranks, run %u, %s: ", options->workload.nodes, options->workload.ppn,
            result->run_count, backend_names[result->backend]);
    result->failure = run_in_subprocess(options, result->backend, series->remote_fd, metrics);
    if (result->failure)
        fprintf(stderr, "%s\n", result->failure);
    else
        fprintf(stderr, "%.3f s\n", metrics[METRIC_TOTAL_TIME]);
    compute_medians(result, series->runs[index]);
}

/* Memory varies little between runs, so the one-node job is repeated only for METRIC_TIME_RATIO. */
static bool needs_time_ratio(const struct options *options, enum backend backend)
{
    return options->workload.mpi_program && backend > BACKEND_HASH;
}

static void compare_with_one_node(const struct options *options, struct result *result,
                                  const struct result *one_node)
{
    double *metrics = result->metrics;
    metrics[METRIC_MEMORY_GROWTH] =
        metrics[METRIC_TOTAL_MEMORY] - one_node->metrics[METRIC_TOTAL_MEMORY];
    if (needs_time_ratio(options, result->backend))
        metrics[METRIC_TIME_RATIO] =
            metrics[METRIC_TOTAL_TIME] / one_node->metrics[METRIC_TOTAL_TIME];
    if (!result->failure)
        result->failure = one_node->failure;
}

/* Runs the backends and both job sizes round-robin, so that a change in system load affects all of
 * them equally. */
static void measure_workload(const struct options *options, struct result *results)
{
    static struct series full_size, one_node;
    bool has_growth = !options->skip_growth && options->workload.nodes > 1;
    start_series(&full_size, options);
    if (has_growth) {
        struct options one_node_options = *options;
        one_node_options.workload.nodes = one_node_options.workload.passes = 1;
        start_series(&one_node, &one_node_options);
    }
    for (uint32_t run = 0; run < options->repeats; run++)
        for (size_t i = 0; i < options->backend_count; i++) {
            add_run(&full_size, i);
            if (has_growth && !full_size.results[i].failure &&
                (run == 0 || needs_time_ratio(options, options->backends[i])))
                add_run(&one_node, i);
        }
    for (size_t i = 0; i < options->backend_count; i++) {
        results[i] = full_size.results[i];
        if (has_growth)
            compare_with_one_node(options, &results[i], &one_node.results[i]);
    }
    close(full_size.remote_fd);
    if (has_growth)
        close(one_node.remote_fd);
}

void run_benchmark(const struct options *options, struct result *results)
{
    /* If a server dies, its ranks are reparented to this process, which reaps them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    measure_workload(options, results);

    for (size_t baseline = 0; baseline < options->backend_count; baseline++)
        for (size_t i = 0; i < options->backend_count; i++)
            if (results[baseline].backend == BACKEND_DEFAULT)
                results[i].metrics[METRIC_SPEEDUP] = results[baseline].metrics[METRIC_TOTAL_TIME] /
                                                     results[i].metrics[METRIC_TOTAL_TIME];
}
