/* mpi-job: small MPI programs that check their own results and the size of their world. */
#include "tests/support/support.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: mpi-job hello|ring|alltoall|spawn|session EXPECTED_SIZE";

enum program {
    HELLO,
    RING,
    ALLTOALL,
    SPAWN,
    SESSION,
    CHILD
};
static const char *const program_names[] = {"hello",   "ring",  "alltoall", "spawn",
                                            "session", "child", nullptr};
constexpr int CHILD_COUNT = 2;

struct communicator {
    MPI_Comm handle;
    int rank, size;
};

static struct communicator check_communicator(MPI_Comm comm, int expected_size)
{
    struct communicator communicator = {.handle = comm};
    MPI_Comm_rank(comm, &communicator.rank);
    MPI_Comm_size(comm, &communicator.size);
    EXPECT(communicator.size == expected_size, "the communicator has %d ranks, expected %d",
           communicator.size, expected_size);
    return communicator;
}

static void run_ring(struct communicator communicator)
{
    int next = (communicator.rank + 1) % communicator.size,
        previous = (communicator.rank + communicator.size - 1) % communicator.size;
    int token = communicator.rank;
    for (int step = 1; step <= communicator.size; step++) {
        MPI_Sendrecv_replace(&token, 1, MPI_INT, next, 0, previous, 0, communicator.handle,
                             MPI_STATUS_IGNORE);
        EXPECT(token == (communicator.rank + communicator.size - step) % communicator.size,
               "rank %d: wrong token in step %d", communicator.rank, step);
    }
}

static void run_all_to_all(struct communicator communicator)
{
    int *sent = allocate_zeroed(communicator.size, sizeof(*sent));
    int *received = allocate_zeroed(communicator.size, sizeof(*received));
    for (int peer = 0; peer < communicator.size; peer++)
        sent[peer] = communicator.rank * communicator.size + peer;
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, communicator.handle);
    for (int peer = 0; peer < communicator.size; peer++)
        EXPECT(received[peer] == peer * communicator.size + communicator.rank,
               "rank %d: wrong value from %d", communicator.rank, peer);
    free(sent);
    free(received);
}

static void exchange_over_intercomm(MPI_Comm intercomm, bool is_child, int expected_size)
{
    MPI_Comm merged;
    MPI_Intercomm_merge(intercomm, is_child, &merged);
    run_all_to_all(check_communicator(merged, expected_size));
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&intercomm);
}

static void spawn_children(struct communicator communicator, const char *command)
{
    char *arguments[] = {"child", format_string("%d", CHILD_COUNT), nullptr};
    MPI_Comm intercomm;
    MPI_Comm_spawn(command, arguments, CHILD_COUNT, MPI_INFO_NULL, 0, communicator.handle,
                   &intercomm, MPI_ERRCODES_IGNORE);
    free(arguments[1]);
    exchange_over_intercomm(intercomm, false, communicator.size + CHILD_COUNT);
}

static void join_parents(void)
{
    MPI_Comm intercomm;
    int parent_count;
    MPI_Comm_get_parent(&intercomm);
    EXPECT(intercomm != MPI_COMM_NULL, "'child' must be started by MPI_Comm_spawn");
    MPI_Comm_remote_size(intercomm, &parent_count);
    exchange_over_intercomm(intercomm, true, parent_count + CHILD_COUNT);
}

/* PMIx_Init is reference counted, so this uses the connection of the MPI library. */
static void print_result(enum program program, struct communicator communicator)
{
    pmix_proc_t proc;
    MUST(PMIx_Init(&proc, nullptr, 0));
    char *access_mode = get_access_mode(&proc);
    printf("rank %d of %d: %s ok, mode %s\n", communicator.rank, communicator.size,
           program_names[program], access_mode);
    fflush(stdout);
    free(access_mode);
    MUST(PMIx_Finalize(nullptr, 0));
}

static void run_session([[maybe_unused]] int expected_size)
{
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "mpi-job", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    struct communicator communicator = check_communicator(comm, expected_size);
    run_all_to_all(communicator);
    print_result(SESSION, communicator);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#else
    errx(77, "this MPI has no sessions");
#endif
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "%s", usage);
    enum program program = parse_name("the first argument", argv[1], program_names);
    int expected_size = (int)parse_number("EXPECTED_SIZE", argv[2], 1, INT32_MAX);
    if (program == SESSION) {
        run_session(expected_size);
        return 0;
    }

    MPI_Init(&argc, &argv);
    struct communicator world = check_communicator(MPI_COMM_WORLD, expected_size);
    if (program == RING)
        run_ring(world);
    else if (program == ALLTOALL)
        run_all_to_all(world);
    else if (program == SPAWN)
        spawn_children(world, argv[0]);
    else if (program == CHILD)
        join_parents();
    print_result(program, world);
    MPI_Finalize();
    return 0;
}
