/* An MPI program that needs only libmpi, so it builds for a library with a bundled PMIx. It checks
 * the world size and one reduction. */
#include <stdio.h>
#include <stdlib.h>

#ifdef MPICH_ABI /* Intel MPI's runtime package has no headers */
constexpr int MPI_COMM_WORLD = 0x44000000;
constexpr int MPI_INT = 0x4c000405;
constexpr int MPI_SUM = 0x58000003;
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int comm, int *rank);
int MPI_Comm_size(int comm, int *size);
int MPI_Allreduce(const void *input, void *output, int count, int type, int operation, int comm);
int MPI_Finalize(void);
#else
#include <mpi.h>
#endif

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    int rank_sum = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &rank_sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d\n", rank, size);
    MPI_Finalize();
    return rank_sum == size * (size - 1) / 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
