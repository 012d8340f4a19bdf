/* Usage: pmi2-check exchange|all|abort|spawn|reuse SERVER
 *        pmi2-check parent SERVER COMMAND         runs COMMAND during its session */
#include <pthread.h>
#include <sys/socket.h>

#include "pmi/client/include/pmi2.h"
#include "tests/integration/pmi_libraries/check.h"

constexpr int THREAD_COUNT = 4;
constexpr int PUTS_PER_THREAD = 50;

static enum server server;
static int rank, size, appnum, is_spawned;
static thread_local char value[1025];

static void check_value(const char *key, const char *expected)
{
    int length;

    CHECK_OK(PMI2_KVS_Get(nullptr, PMI2_ID_NULL, key, value, sizeof(value), &length));
    CHECK_STRING(value, expected);
    CHECK_INT(length, (int)strlen(expected));
}

static void check_exchange(const char *name)
{
    CHECK_OK(PMI2_KVS_Put(make_text(name, rank).bytes, make_text("pmi2", rank).bytes));
    CHECK_OK(PMI2_KVS_Fence());
    for (int peer = 0; peer < size; peer++)
        check_value(make_text(name, peer).bytes, make_text("pmi2", peer).bytes);
    CHECK_OK(PMI2_KVS_Fence());
}

static void check_job(void)
{
    char job_id[256];
    int number, is_found;

    CHECK_INT(appnum, server == SERVER_SINGLETON ? -1 : 0);
    CHECK_OK(PMI2_Job_GetRank(&number));
    CHECK_INT(number, rank);
    CHECK_OK(PMI2_Info_GetSize(&number));
    CHECK_INT(number, size);
    CHECK_INT(PMI2_Job_GetId(job_id, 2), PMI2_ERR_INVALID_LENGTH);
    CHECK_OK(PMI2_Job_GetId(job_id, sizeof(job_id)));
    CHECK_OK(PMI2_KVS_Get(job_id, 0, "key-0", value, 4, &number));
    CHECK_STRING(value, "pmi");
    CHECK_INT(number, -(int)strlen("pmi2-0"));
    CHECK_INT(PMI2_KVS_Put("k", make_long_text(1025).bytes), PMI2_ERR_INVALID_VAL_LENGTH);
    CHECK_INT(PMI2_KVS_Put(make_long_text(65).bytes, "v"), PMI2_ERR_INVALID_KEY_LENGTH);
    CHECK_OK(PMI2_Info_GetJobAttr("absent", value, sizeof(value), &is_found));
    CHECK_INT(is_found, false);
    CHECK_INT(PMI2_Info_GetJobAttr("absent", value, sizeof(value), nullptr), PMI2_ERR_OTHER);
    if (server == SERVER_HYDRA) {
        CHECK_OK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof(value), &is_found));
        CHECK_INT(is_found && strstr(value, "(vector,") == value, true);
        return;
    }

    int universe_size;
    CHECK_OK(PMI2_Info_GetJobAttrIntArray("universeSize", &universe_size, 1, &number, &is_found));
    CHECK_INT(is_found && number == 1, true);
    CHECK_INT(universe_size, size);
    /* MPICH's mpiexec waits for an absent key, and fails the job on these commands. */
    CHECK_INT(PMI2_KVS_Get(job_id, 0, "absent", value, sizeof(value), &number), PMI2_ERR_OTHER);
    CHECK_INT(PMI2_Job_Connect("other", nullptr), PMI2_ERR_OTHER);
    CHECK_INT(PMI2_Job_Disconnect("other"), PMI2_ERR_OTHER);
}

/* Each node has an even rank and the next. */
static void check_node_attributes(void)
{
    int array[3] = {};
    int count, is_found;

    if (rank % 2 == 0)
        CHECK_OK(PMI2_Info_PutNodeAttr("list", "4,-5,6"));
    CHECK_OK(PMI2_Info_GetNodeAttr("list", value, sizeof(value), &is_found, true));
    CHECK_INT(is_found, true);
    CHECK_STRING(value, "4,-5,6");
    CHECK_INT(PMI2_Info_GetNodeAttr("list", value, 3, &is_found, false), PMI2_ERR_INVALID_LENGTH);
    CHECK_OK(PMI2_Info_GetNodeAttrIntArray("list", array, 2, &count, &is_found));
    CHECK_INT(count, 2);
    CHECK_INT(memcmp(array, (int[]){4, -5, 0}, sizeof(array)), 0);
    CHECK_OK(PMI2_Info_GetNodeAttr("absent", value, sizeof(value), &is_found, false));
    CHECK_INT(is_found, false);
}

static void check_ring(const char *prefix)
{
    char left[64], right[64];
    int index, ring_size;

    CHECK_OK(
        PMIX_Ring(make_text(prefix, rank).bytes, &index, &ring_size, left, right, sizeof(left)));
    CHECK_INT(index, rank);
    CHECK_INT(ring_size, size);
    CHECK_STRING(left, make_text(prefix, (rank + size - 1) % size).bytes);
    CHECK_STRING(right, make_text(prefix, (rank + 1) % size).bytes);
}

static void check_special_values(void)
{
    for (int i = 0; i < (int)countof(special_values); i++) {
        const struct text key = make_text(make_text("special", rank).bytes, i);
        bool is_refused =
            server == SERVER_HYDRA && (strchr(special_values[i], ';') || !special_values[i][0]);

        CHECK_INT(PMI2_KVS_Put(key.bytes, special_values[i]),
                  is_refused ? PMI2_ERR_INVALID_VAL : PMI2_SUCCESS);
        CHECK_OK(PMI2_KVS_Fence());
        if (!is_refused)
            check_value(make_text(make_text("special", (rank + 1) % size).bytes, i).bytes,
                        special_values[i]);
    }
}

/* The PMI-2 fence of MPICH 4.0 does not wait, but its gets do. */
static void check_names(void)
{
    const struct text service = make_text("service", rank);
    int peer = (rank + 1) % size;

    CHECK_OK(PMI2_Nameserv_publish(service.bytes, nullptr, make_text("port", rank).bytes));
    check_exchange("published");
    CHECK_OK(PMI2_Nameserv_lookup(make_text("service", peer).bytes, nullptr, value, sizeof(value)));
    CHECK_STRING(value, make_text("port", peer).bytes);
    check_exchange("looked-up");
    CHECK_OK(PMI2_Nameserv_unpublish(service.bytes, nullptr));
    CHECK_INT(PMI2_Nameserv_lookup(service.bytes, nullptr, value, sizeof(value)), PMI2_ERR_OTHER);
}

static void *put_and_get(void *context)
{
    int first = (rank * THREAD_COUNT + *(int *)context) * PUTS_PER_THREAD;

    for (int i = first; i < first + PUTS_PER_THREAD; i++) {
        CHECK_OK(PMI2_KVS_Put(make_text("thread", i).bytes, make_text("value", i).bytes));
        check_value("key-0", "pmi2-0");
    }
    return nullptr;
}

static void check_threads(void)
{
    pthread_t threads[THREAD_COUNT];
    int indexes[THREAD_COUNT];

    for (int i = 0; i < THREAD_COUNT; i++) {
        indexes[i] = i;
        CHECK_OK(pthread_create(&threads[i], nullptr, put_and_get, &indexes[i]));
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_OK(pthread_join(threads[i], nullptr));
    CHECK_OK(PMI2_KVS_Fence());
    for (int i = 0; i < size * THREAD_COUNT * PUTS_PER_THREAD; i++)
        check_value(make_text("thread", i).bytes, make_text("value", i).bytes);
}

static void check_spawn(const char *program)
{
    const char *arguments[] = {"spawn", "hydra"};
    const MPID_Info preput = {.key = (char[]){"parent"}, .value = (char[]){"value"}};
    int errors[2] = {1, 1};
    char job_id[256] = "";
    int status =
        PMI2_Job_Spawn(1, &program, (int[]){2}, (const char **[]){arguments}, (int[]){2}, nullptr,
                       nullptr, 1, (const MPID_Info *[]){&preput}, job_id, sizeof(job_id), errors);

    CHECK_INT(status, server == SERVER_HYDRA ? PMI2_SUCCESS : PMI2_FAIL);
    if (status == PMI2_SUCCESS)
        CHECK_INT(errors[0] | errors[1], 0);
}

/* Replaces every descriptor, the library's among them, with one end of a socket pair. */
static void check_reused_descriptors(void)
{
    constexpr int fd_limit = 64;
    int pair[2];

    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    CHECK_INT(dup2(pair[1], fd_limit), fd_limit);
    for (int fd = STDERR_FILENO + 1; fd < fd_limit; fd++)
        CHECK_INT(dup2(pair[0], fd), fd);
    CHECK_INT(PMI2_KVS_Put("k", "v"), PMI2_FAIL);
    CHECK_INT(PMI2_Finalize(), PMI2_FAIL);
    CHECK_INT((int)read(fd_limit, value, 1), -1);
    for (int fd = STDERR_FILENO + 1; fd < fd_limit; fd++)
        CHECK_OK(close(fd));
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "expected a scenario and a server");
    setlinebuf(stdout);
    server = parse_server(argv[2]);
    CHECK_INT(PMI2_KVS_Fence(), PMI2_ERR_INIT);
    CHECK_OK(PMI2_Init(&is_spawned, &size, &rank, &appnum));
    CHECK_INT(PMI2_Initialized(), true);

    if (strcmp(argv[1], "abort") == 0) {
        if (rank == size - 1)
            (void)PMI2_Abort(true, "a reason; with spaces");
        (void)PMI2_KVS_Fence();
        pause();
    }
    check_exchange("key");
    if (is_spawned) {
        check_value("parent", "value");
    } else if (strcmp(argv[1], "spawn") == 0) {
        check_spawn(argv[0]);
    } else if (strcmp(argv[1], "reuse") == 0) {
        check_reused_descriptors();
    } else if (strcmp(argv[1], "parent") == 0) {
        // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the test's own command
        CHECK_OK(system(argv[3]));
        check_exchange("after-child");
    } else if (strcmp(argv[1], "all") == 0) {
        check_job();
        check_node_attributes();
        check_ring("first");
        check_ring("second");
        check_special_values();
        check_names();
        check_threads();
        if (server != SERVER_HYDRA) {
            CHECK_OK(PMI2_Finalize());
            CHECK_OK(PMI2_Init(nullptr, &size, &rank, nullptr));
            check_exchange("second-session");
        }
    }
    CHECK_OK(PMI2_Finalize());
    CHECK_INT(PMI2_Initialized(), false);
    printf("pmi2: %srank %d of %d ok\n", is_spawned ? "spawned " : "", rank, size);
}
