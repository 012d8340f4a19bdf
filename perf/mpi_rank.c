/* pmix-bench-mpi-rank: one MPI rank of the benchmark. Its argument is the path of the shared state.
 *
 * It needs only libmpi, so it builds for any MPI library. The local ranks are the job's first, and
 * each sends one message to the next, so no rank connects to a simulated node. The library
 * must connect to peers lazily, as Open MPI does; Intel MPI needs every node in MPI_Init. */
#include "perf/phases.h"

#include <err.h>
#include <mpi.h>

// NOLINTBEGIN(bugprone-casting-through-void): Open MPI's handles

static void exchange_message(int rank, int local_size)
{
    int message = rank, source = (rank + local_size - 1) % local_size;
    MPI_Sendrecv_replace(&message, 1, MPI_INT, (rank + 1) % local_size, 0, source, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (message != source)
        errx(1, "rank %d received %d, expected %d", rank, message, source);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(1, "usage: pmix-bench-mpi-rank SHARED_STATE_PATH (started by pmix-bench)");
    struct phases *phases = map_shared_file(argv[1], sizeof(*phases));
    int rank = 0, size = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != (int)phases->job_size)
        errx(1, "MPI_COMM_WORLD has size %d, expected %u", size, phases->job_size);
    phases_end(phases, PHASE_LAUNCH);
    exchange_message(rank, (int)phases->local_size);
    phases_finish(phases);
    MPI_Finalize();
    return 0;
}
// NOLINTEND(bugprone-casting-through-void)
