/* pmix-updates early|resources|session shmem|hash MODE: a server that changes a job's data.
 *
 * It is the first of two nodes, and starts itself as that node's ranks. Rank 0 requests each step
 * by publishing a key. After it, each rank prints "STEP KEY rank R sees VALUE". */
#include "tests/support/client.h"
#include "tests/support/server.h"

#include <semaphore.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define KEY_SMALL "late.small"
#define KEY_LARGE "late.large"
#define KEY_NODE "late.node"
#define KEY_SESSION "late.session"
constexpr int NODE_COUNT = 2;
constexpr int PPN = 2;
constexpr int LARGE_VALUE_SIZE = 2000; /* bytes: enough for the segment to deduplicate the value */

struct step {
    const char *name;
    void (*apply)(uint32_t version);
};

static struct job job = {.nspace = "job1", .host_type = HOST_TYPE_PRRTE};

static struct {
    sem_t received;
    pmix_op_cbfunc_t reply;
    void *data;
} request;

static void check_completed(pmix_status_t status)
{
    MUST(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status);
}

static struct infos create_resource_info(uint32_t version)
{
    struct infos infos = infos_create(3), node = infos_create_nested(&infos, 2);
    infos_add_u32(&infos, KEY_SMALL, version);
    infos_add_and_free_string(&infos, KEY_LARGE, format_string("%-*u", LARGE_VALUE_SIZE, version));
    infos_add_string(&node, PMIX_HOSTNAME, get_hostname(0).text);
    infos_add_u32(&node, KEY_NODE, version);
    infos_add_array(&infos, PMIX_NODE_INFO_ARRAY, &node);
    return infos;
}

static void register_resources(uint32_t version)
{
    struct infos infos = create_resource_info(version);
    check_completed(PMIx_server_register_resources(infos.items, infos.count, nullptr, nullptr));
    infos_destroy(&infos);
}

static void deregister_resources(uint32_t version)
{
    struct infos infos = create_resource_info(version);
    check_completed(PMIx_server_deregister_resources(infos.items, infos.count, nullptr, nullptr));
    infos_destroy(&infos);
}

/* A negative number of local ranks makes a registration an update. */
static void update_job(uint32_t version)
{
    struct infos infos = create_resource_info(version), update = infos_create_nested(&infos, 1);
    infos_add_array(&update, PMIX_JOB_INFO_ARRAY, &infos);
    check_completed(PMIx_server_register_nspace(job.nspace, -1, update.items, 1, nullptr, nullptr));
    infos_destroy(&infos);
}

/* Version 0 deregisters the session. */
static void register_session(uint32_t version)
{
#if PMIX_VERSION_MAJOR >= 7
    pmix_info_t infos[] = {
        {.key = KEY_SESSION, .value = VALUE(PMIX_UINT32, uint32, version)},
        {.key = PMIX_UNIV_SIZE, .value = VALUE(PMIX_UINT32, uint32, 100 * version)},
    };
    if (version == 0)
        PMIx_server_deregister_session(JOB_SESSION_ID, nullptr, nullptr);
    else
        check_completed(PMIx_server_register_session(JOB_SESSION_ID, infos, 2, nullptr, nullptr));
#else
    errx(1, "this PMIx cannot register version %u of a session", version);
#endif
}

static void deregister_session(uint32_t)
{
    register_session(0);
}

/* The first step comes before the job is registered. Step N writes version N, counting from 1. */
static const char *const scenario_names[] = {"early", "resources", "session", nullptr};
static const struct step scenarios[][7] = {
    {{"before-job", register_resources}},
    {{"before-job", register_resources},
     {"replaced", register_resources},
     {"removed", deregister_resources},
     {"added", register_resources},
     {"job-updated", update_job},
     {"removed-again", deregister_resources}},
    {{"before-job", register_session},
     {"updated", register_session},
     {"updated-again", register_session},
     {"ended", deregister_session}},
};

static void print_value(const char *step, const char *key, const pmix_info_t *realm)
{
    pmix_proc_t wildcard = make_proc(self.nspace, PMIX_RANK_WILDCARD);
    pmix_info_t infos[] = {TRUE_INFO(PMIX_IMMEDIATE), *realm};
    pmix_value_t *value = nullptr;
    if (PMIx_Get(&wildcard, key, infos, realm->key[0] ? 2 : 1, &value) != PMIX_SUCCESS) {
        printf("%s %s rank %u sees -\n", step, key, self.rank);
        return;
    }
    printf("%s %s rank %u sees %lu\n", step, key, self.rank,
           value->type == PMIX_STRING ? strtoul(value->data.string, nullptr, 10)
                                      : value->data.uint32);
    PMIX_VALUE_RELEASE(value);
}

static void print_all_values(const char *step)
{
    static const char *const job_keys[] = {KEY_SMALL, KEY_LARGE, KEY_JOB_TEST_VALUE};
    static const char *const node_keys[] = {KEY_NODE, KEY_NODE_TEST_VALUE};
    static const char *const session_keys[] = {KEY_SESSION, KEY_SESSION_TEST_VALUE, PMIX_UNIV_SIZE};
    for (size_t i = 0; i < countof(job_keys); i++)
        print_value(step, job_keys[i], &(pmix_info_t){});
    for (size_t i = 0; i < countof(node_keys); i++)
        print_value(step, node_keys[i], &TRUE_INFO(PMIX_NODE_INFO));
    for (size_t i = 0; i < countof(session_keys); i++)
        print_value(step, session_keys[i], &TRUE_INFO(PMIX_SESSION_INFO));
}

static void fence_node(void)
{
    pmix_proc_t ranks[PPN];
    for (pmix_rank_t rank = 0; rank < PPN; rank++)
        ranks[rank] = make_proc(self.nspace, rank);
    MUST(PMIx_Fence(ranks, PPN, nullptr, 0));
}

/* The last rank reconnects after each step, so it gets the data of a client that starts late. */
static void run_rank(const struct step *steps)
{
    client_init();
    print_all_values(steps->name);
    while ((++steps)->name) {
        fence_node();
        if (self.rank == 0)
            MUST(PMIx_Publish(&TRUE_INFO("next"), 1));
        fence_node();
        if (self.rank == PPN - 1) {
            MUST(PMIx_Finalize(nullptr, 0));
            client_init();
        }
        print_all_values(steps->name);
    }
    char *mode = get_access_mode(&self);
    printf("rank %u of %s: ok, mode %s\n", self.rank, self.nspace, mode);
    free(mode);
    MUST(PMIx_Finalize(nullptr, 0));
}

static pmix_status_t on_publish(const pmix_proc_t *, const pmix_info_t *, size_t,
                                pmix_op_cbfunc_t reply, void *data)
{
    request.reply = reply;
    request.data = data;
    sem_post(&request.received);
    return PMIX_SUCCESS;
}

static void run_job(const struct step *steps, enum mode mode, char *const *argv, const char *tmpdir)
{
    pid_t ranks[PPN];
    steps[0].apply(1);
    struct infos infos = job_create_info(&job, 0, tmpdir);
    MUST(server_register(&job, 0, &infos));
    infos_destroy(&infos);
    for (pmix_rank_t rank = 0; rank < PPN; rank++)
        ranks[rank] = server_launch(&job, rank, mode, argv);
    for (uint32_t i = 1; steps[i].name; i++) {
        while (sem_wait(&request.received) != 0)
            continue;
        steps[i].apply(i + 1);
        request.reply(PMIX_SUCCESS, request.data);
    }
    for (pmix_rank_t rank = 0; rank < PPN; rank++) {
        int status;
        EXPECT(waitpid(ranks[rank], &status, 0) > 0 && status == 0, "rank %u failed", rank);
    }
    server_deregister(&job);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2 || argc == 4, "usage: pmix-updates early|resources|session shmem|hash MODE");
    const struct step *steps = scenarios[parse_name("SCENARIO", argv[1], scenario_names)];
    if (argc == 2) {
        run_rank(steps);
        return 0;
    }

    static pmix_server_module_t upcalls = {.publish = on_publish};
    char *tmpdir = create_temp_directory();
    sem_init(&request.received, 0, 0);
    job.layout = layout_create(
        (struct job_geometry){.nodes = NODE_COUNT, .size = NODE_COUNT * PPN, .apps = 1});
    server_start(&(struct server_config){.tmpdir = tmpdir,
                                         .gds = argv[2],
                                         .components = get_component_directory()},
                 &upcalls);
    run_job(steps, parse_name("MODE", argv[3], mode_names), (char *[]){argv[0], argv[1], nullptr},
            tmpdir);
    MUST(PMIx_server_finalize());
    remove_temp_directory(tmpdir);
    free(tmpdir);
    return 0;
}
