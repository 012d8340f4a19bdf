/* Times MPI_Init() in a library with the MPICH ABI: pmi-mpi-rank SIZE
 *
 * Prints "times ENTRY RETURN" in seconds of CLOCK_MONOTONIC. It declares the ABI itself,
 * because Intel MPI's runtime package has no headers. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

constexpr int MPI_COMM_WORLD = 0x44000000;
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_size(int comm, int *size);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
    struct timespec start, end;
    int size = 0;

    if (argc != 2)
        errx(2, "usage: pmi-mpi-rank SIZE");
    clock_gettime(CLOCK_MONOTONIC, &start);
    MPI_Init(&argc, &argv);
    clock_gettime(CLOCK_MONOTONIC, &end);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != strtol(argv[1], nullptr, 10))
        errx(1, "MPI_COMM_WORLD has size %d, expected %s", size, argv[1]);
    MPI_Finalize();
    printf("times %ld.%09ld %ld.%09ld\n", start.tv_sec, start.tv_nsec, end.tv_sec, end.tv_nsec);
    return 0;
}
