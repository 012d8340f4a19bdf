#include <errno.h>
#include <stdcountof.h>
#include <string.h>

#include "tests/unit/pmi/groups.h"

/* The allocation that decrements it to 0 fails. */
static unsigned failure_countdown;

static bool should_fail(void)
{
    if (failure_countdown == 0)
        return false;
    if (--failure_countdown > 0)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP_ALLOCATOR(name, parameters, arguments)               \
    void *__real_##name parameters;                               \
    void *__wrap_##name parameters;                               \
    void *__wrap_##name parameters                                \
    {                                                             \
        return should_fail() ? nullptr : __real_##name arguments; \
    }

WRAP_ALLOCATOR(malloc, (size_t size), (size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(reallocarray, (void *array, size_t count, size_t size), (array, count, size))
WRAP_ALLOCATOR(strdup, (const char *text), (text))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

/* Every rank sends each request in turn. */
static const struct step {
    const char *request;
    const char *expected_fields;
} steps[] = {
    {PMI2_INIT, "pmi_subversion=0\n"},
    {"cmd=kvs-put;key=k;value=v;", "rc=0;"},
    {"cmd=name-publish;name=n;port=p;", "rc=0;info=ok;"},
    {"cmd=info-putnodeattr;key=k;value=a;", "rc=0;"},
    {"cmd=ring;ring-left=l;ring-right=r;", "ring-left=r;ring-right=l;"},
    {FENCE, "rc=0;"},
    {"cmd=kvs-get;key=k;", "value=v;"},
    {"cmd=name-lookup;name=n;", "port=p;"},
    {"cmd=info-getnodeattr;key=k;", "value=a;"},
};

/* Returns false if a rank gets an error, or the job is aborted. */
static bool run_step(const struct step *step)
{
    bool is_successful = true;

    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++)
        send_request(rank, step->request);
    if (cluster.abort_count > 0) {
        assert_job_failed(1, "there is no memory");
        assert_non_null(
            strstr(receive_text(cluster.client_fds[cluster.abort_rank]), "the_step_has_failed"));
        return false;
    }
    for (uint32_t rank = 0; rank < cluster.options.rank_count; rank++) {
        const char *reply = receive_text(cluster.client_fds[rank]);

        if (strstr(reply, "rc=2;errmsg=out_of_memory;"))
            is_successful = false;
        else if (!strstr(reply, step->expected_fields))
            fail_msg("the reply to %s is \"%s\"", step->request, reply);
    }
    return is_successful;
}

static void reports_each_failed_allocation(void **)
{
    unsigned error_count = 0;

    for (unsigned index = 1; failure_countdown == 0; index++) {
        failure_countdown = index;

        bool is_successful =
            try_start_cluster((struct cluster_options){.node_count = 2, .rank_count = 4});
        for (size_t i = 0; is_successful && i < countof(steps); i++)
            is_successful = run_step(&steps[i]);
        assert_true(is_successful || failure_countdown == 0);
        error_count += !is_successful;
        tear_down_cluster(nullptr);
    }
    failure_countdown = 0;
    assert_true(error_count >= 30);
}

int run_allocation_tests(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(reports_each_failed_allocation),
    };

    return cmocka_run_group_tests_name("allocation", tests, nullptr, nullptr);
}
