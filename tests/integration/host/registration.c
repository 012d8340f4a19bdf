/* Tests a host's operations on a registered job, with a real PMIx server in this process. */
#include "tests/support/server.h"

#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "tests/unit/shmem/fixture.h"

constexpr int NODE_COUNT = 3;
constexpr int RANK_COUNT = 12;

static char *tmpdir;

static struct job create_job(const char *nspace, enum distribution distribution,
                             enum host_type host_type)
{
    struct job job = {.host_type = host_type};

    memcpy(job.nspace, nspace, strlen(nspace));
    job.layout = layout_create((struct job_geometry){
        .nodes = NODE_COUNT, .size = RANK_COUNT, .apps = 1, .distribution = distribution});
    return job;
}

/* Does not register the clients, so that it can be repeated. */
static void register_nspace(const struct job *job)
{
    struct infos infos = job_create_info(job, 0, tmpdir);
    pmix_status_t status = PMIx_server_register_nspace(job->nspace, RANK_COUNT / NODE_COUNT,
                                                       infos.items, infos.count, nullptr, nullptr);

    assert_true(status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED);
    infos_destroy(&infos);
}

static void assert_counters(const struct job *job, bool is_migrated)
{
    char *counters = server_get_counters(job);

    assert_non_null(counters);
    assert_null(strstr(counters, "bytes=0"));
    assert_int_equal(strstr(counters, "withdrawn") != nullptr, is_migrated);
    free(counters);
}

static void assert_string_value(const struct job *job, pmix_rank_t rank, const char *key,
                                const char *expected)
{
    pmix_proc_t proc = make_proc(job->nspace, rank);
    char *actual = get_optional_string(&proc, key);

    assert_non_null(actual);
    assert_string_equal(actual, expected);
    free(actual);
}

static void destroy_job(struct job *job)
{
    server_deregister(job);
    layout_destroy(&job->layout);
}

static void test_identical_registration_keeps_segment(void **)
{
    struct job job = create_job("again", DISTRIBUTION_BLOCK, HOST_TYPE_PRRTE);

    register_nspace(&job);
    register_nspace(&job);
    assert_counters(&job, false);
    assert_string_value(&job, RANK_COUNT - 1, PMIX_HOSTNAME, get_hostname(NODE_COUNT - 1).text);
    destroy_job(&job);
}

static void test_changed_maps_migrate_job_to_hash(void **)
{
    struct job job = create_job("moved", DISTRIBUTION_BLOCK, HOST_TYPE_PRRTE);
    struct job changed = create_job("moved", DISTRIBUTION_CYCLIC, HOST_TYPE_PRRTE);
    pmix_proc_t proc = make_proc(job.nspace, 1);

    register_nspace(&job);
    MUST(PMIx_Store_internal(&proc, "late", &VALUE(PMIX_STRING, string, "kept")));
    assert_counters(&job, false);
    register_nspace(&changed);
    assert_counters(&job, true);
    assert_string_value(&job, 1, PMIX_HOSTNAME, get_hostname(1).text);
    assert_string_value(&job, 1, "late", "kept");
    layout_destroy(&changed.layout);
    destroy_job(&job);
}

static void test_late_job_data_overrides_map_value(void **)
{
    struct job job = create_job("late", DISTRIBUTION_BLOCK, HOST_TYPE_MAPS);
    pmix_proc_t proc = make_proc(job.nspace, RANK_COUNT - 1);

    register_nspace(&job);
    MUST(PMIx_Store_internal(&proc, PMIX_HOSTNAME, &VALUE(PMIX_STRING, string, "elsewhere")));
    assert_string_value(&job, RANK_COUNT - 1, PMIX_HOSTNAME, "elsewhere");
    assert_string_value(&job, RANK_COUNT - 2, PMIX_HOSTNAME, get_hostname(NODE_COUNT - 1).text);
    assert_counters(&job, false);
    destroy_job(&job);
}

static bool setup_fork_sets_local_rank(const struct job *job)
{
    pmix_proc_t proc = make_proc(job->nspace, 3);
    char **environment = nullptr;
    bool is_set = false;

    MUST(PMIx_server_setup_fork(&proc, &environment));
    for (char **variable = environment; *variable; variable++)
        is_set |= strcmp(*variable, "OMPI_COMM_WORLD_LOCAL_RANK=3") == 0;
    return is_set;
}

static void test_forked_child_sets_up_open_mpi_rank(void **)
{
    struct job job = create_job("forked", DISTRIBUTION_BLOCK, HOST_TYPE_PRRTE);
    struct infos infos = job_create_info(&job, 0, tmpdir);
    struct infos proc_data = infos_create_nested(&infos, 2);
    int status = 0;

    infos_add_string(&infos, PMIX_PROGRAMMING_MODEL, "ompi");
    infos_add_u32(&infos, PMIX_JOB_SIZE, RANK_COUNT);
    infos_add_u32(&infos, PMIX_JOB_NUM_APPS, 1);
    infos_add(&proc_data, PMIX_RANK, VALUE(PMIX_PROC_RANK, rank, 3));
    infos_add_string(&proc_data, PMIX_PROCDIR, tmpdir);
    infos_add_array(&infos, PMIX_PROC_DATA, &proc_data);
    MUST(server_register(&job, 0, &infos));
    infos_destroy(&infos);
    assert_counters(&job, false);

    /* From PMIx 7 the call needs the progress thread, which a child does not have. */
    pid_t child = PMIX_VERSION_MAJOR < 7 ? fork() : -1;
    if (child == 0) {
        alarm(60);
        _exit(setup_fork_sets_local_rank(&job) ? 0 : 1);
    }
    if (PMIX_VERSION_MAJOR < 7)
        assert_int_equal(waitpid(child, &status, 0), child);
    else
        assert_true(setup_fork_sets_local_rank(&job));
    assert_int_equal(status, 0);
    destroy_job(&job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_identical_registration_keeps_segment),
        cmocka_unit_test(test_changed_maps_migrate_job_to_hash),
        cmocka_unit_test(test_late_job_data_overrides_map_value),
        cmocka_unit_test(test_forked_child_sets_up_open_mpi_rank),
    };
    static pmix_server_module_t upcalls;

    tmpdir = create_temp_directory();
    server_start(&(struct server_config){.tmpdir = tmpdir,
                                         .gds = "shmem",
                                         .components = get_component_directory()},
                 &upcalls);

    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    MUST(PMIx_server_finalize());
    remove_temp_directory(tmpdir);
    free(tmpdir);
    return failure_count;
}
