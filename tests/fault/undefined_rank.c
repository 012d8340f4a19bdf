/* undefined-rank STORE MODE NODE_COUNT ACTIONS...: the host of node0 of a Slurm step. Like Slurm,
 * it accepts a direct modex for PMIX_RANK_UNDEF and does not complete it. The other nodes
 * contribute no data to a fence.
 *
 * It starts one rank for each ACTIONS argument, a space-separated list of:
 *
 *   get:KEY[:TIMEOUT]  sends a get with PMIX_RANK_UNDEF, and returns once the server has it
 *   result             waits for that get, and prints "rank R: KEY: VALUE or STATUS"
 *   repeat:KEY:COUNT   blocking gets with PMIX_RANK_UNDEF and no proc, which must not find KEY
 *   commit:KEY         commits "from rank R" in PMIX_GLOBAL; commit_local:KEY in PMIX_LOCAL
 *   signal:NAME        creates a file; wait:NAME waits until it exists
 *   sleep:SECONDS
 *   fence              over the job; the host prints the size of its heap
 *   exit               exits without PMIx_Finalize
 *
 * Each rank prints its access mode first, and finalizes last. */
#include "tests/fault/single_server.h"
#include "tests/support/client.h"

#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct pending_get {
    const char *key;
    pmix_info_t timeout;
    sem_t completed;
};

static void print_result(pmix_status_t status, pmix_value_t *value, void *context)
{
    struct pending_get *get = context;

    printf("rank %u: %s: %s\n", self.rank, get->key,
           status == PMIX_SUCCESS         ? value->data.string
           : status == PMIX_ERR_NOT_FOUND ? "not found"
           : status == PMIX_ERR_TIMEOUT   ? "timeout"
                                          : PMIx_Error_string(status));
    sem_post(&get->completed);
}

/* The server handles a client's messages in order, so any later reply implies it has the get.
 * This host does not support PMIx_Unpublish, which therefore changes nothing. */
static void send_get(struct pending_get *get, const char *key, int timeout_seconds)
{
    pmix_proc_t any_rank = make_proc(self.nspace, PMIX_RANK_UNDEF);
    pmix_value_t *value = nullptr;

    get->key = key;
    get->timeout = (pmix_info_t){PMIX_TIMEOUT, .value = VALUE(PMIX_INT, integer, timeout_seconds)};
    MUST(PMIx_Get_nb(&any_rank, key, timeout_seconds ? &get->timeout : nullptr,
                     timeout_seconds ? 1 : 0, print_result, get));
    /* Passes through the client's progress thread, after the get. */
    (void)PMIx_Get(&self, "test.absent", &TRUE_INFO(PMIX_OPTIONAL), 1, &value);
    (void)PMIx_Unpublish(nullptr, nullptr, 0);
}

static void repeat_get(const char *key, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        pmix_value_t *value = nullptr;
        pmix_status_t status = PMIx_Get(nullptr, key, nullptr, 0, &value);

        EXPECT(status == PMIX_ERR_NOT_FOUND, "get of %s: %s", key, PMIx_Error_string(status));
    }
}

static void commit_key(pmix_scope_t scope, const char *key)
{
    char *text = format_string("from rank %u", self.rank);

    MUST(PMIx_Put(scope, key, &VALUE(PMIX_STRING, string, text)));
    MUST(PMIx_Commit());
    free(text);
}

static void wait_for_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(5000);
}

static void run_action(struct pending_get *get, char *action)
{
    const char *action_name = strsep(&action, ":");
    const char *operand = action ? strsep(&action, ":") : "";
    uint32_t number = action ? parse_number(action_name, action, 1, INT32_MAX) : 0;

    if (strcmp(action_name, "get") == 0)
        send_get(get, operand, (int)number);
    else if (strcmp(action_name, "result") == 0)
        EXPECT(sem_wait(&get->completed) == 0, "sem_wait was interrupted");
    else if (strcmp(action_name, "repeat") == 0)
        repeat_get(operand, number);
    else if (strcmp(action_name, "commit") == 0)
        commit_key(PMIX_GLOBAL, operand);
    else if (strcmp(action_name, "commit_local") == 0)
        commit_key(PMIX_LOCAL, operand);
    else if (strcmp(action_name, "signal") == 0)
        EXPECT(close(creat(operand, 0600)) == 0, "cannot create %s", operand);
    else if (strcmp(action_name, "wait") == 0)
        wait_for_file(operand);
    else if (strcmp(action_name, "sleep") == 0)
        sleep(parse_number(action_name, operand, 1, 60));
    else if (strcmp(action_name, "fence") == 0)
        MUST(fence_job(false));
    else if (strcmp(action_name, "exit") == 0)
        _exit(0);
    else
        errx(2, "unknown action '%s'", action_name);
}

static int run_rank(char *actions)
{
    static struct pending_get get;

    sem_init(&get.completed, 0, 0);
    client_init();
    char *access_mode = get_access_mode(&self);
    printf("rank %u: ok, mode %s\n", self.rank, access_mode);
    free(access_mode);
    while (actions)
        run_action(&get, strsep(&actions, " "));
    MUST(PMIx_Finalize(nullptr, 0));
    return 0;
}

static pmix_status_t host_direct_modex(const pmix_proc_t *proc, const pmix_info_t *, size_t,
                                       pmix_modex_cbfunc_t, void *)
{
    printf("host: direct modex for rank %u\n", proc->rank);
    return PMIX_SUCCESS;
}

static pmix_status_t host_fence_nb(const pmix_proc_t *, size_t, const pmix_info_t *, size_t,
                                   char *data, size_t, pmix_modex_cbfunc_t callback, void *context)
{
    free(data);
    printf("host: heap %zu\n", mallinfo2().uordblks);
    callback(PMIX_SUCCESS, nullptr, 0, context, nullptr, nullptr);
    return PMIX_SUCCESS;
}

int main(int argc, char **argv)
{
    static pmix_server_module_t upcalls = {.direct_modex = host_direct_modex,
                                           .fence_nb = host_fence_nb};
    int exit_status = 0;

    if (argc == 2)
        return run_rank(argv[1]);
    EXPECT(argc > 4, "usage: undefined-rank STORE MODE NODE_COUNT ACTIONS...");
    enum mode mode = parse_name("MODE", argv[2], mode_names);
    uint32_t rank_count = (uint32_t)argc - 4;
    pid_t *pids = allocate_zeroed(rank_count, sizeof(*pids));

    start_server(argv[1], &upcalls);
    struct job job =
        register_job("slurm.pmix.1.0", parse_number("NODE_COUNT", argv[3], 1, 64), rank_count);
    for (pmix_rank_t rank = 0; rank < rank_count; rank++)
        register_client(&job, rank, getuid(), getgid());
    for (pmix_rank_t rank = 0; rank < rank_count; rank++)
        pids[rank] =
            server_launch(&job, rank, mode, (char *[]){"/proc/self/exe", argv[4 + rank], nullptr});
    for (pmix_rank_t rank = 0; rank < rank_count; rank++)
        exit_status |= wait_for_child(pids[rank]);
    free(pids);
    MUST(PMIx_server_finalize());
    return exit_status;
}
