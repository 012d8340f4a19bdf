# The MPI libraries that speak PMI, for the tests and perf/pmi-times.
#
# $PMIX_SHM_MPI_ROOT names a directory, readable by all users, with the conda-forge environments
# mpich, mvapich and impi (impi_rt). debian-mpich is the package libmpich12, which has no mpirun
# or mpicc that could replace Open MPI's.
# shellcheck disable=SC2034 # the callers use the variables

# select_mpi debian-mpich|mpich|mvapich|impi: sets MPI_FLAGS, to link a program that declares the
# MPICH ABI itself, and MPI_ENVIRONMENT, to run it.
select_mpi() {
    local prefix=${PMIX_SHM_MPI_ROOT-}/$1
    MPI_FLAGS=(-L"$prefix/lib" "-Wl,-rpath,$prefix/lib" -lmpi)
    MPI_ENVIRONMENT=(FI_PROVIDER=tcp 'UCX_TLS=tcp,self,sm')
    case $1 in
    # Over UCX's TCP transport, MPI_Finalize() of MPICH 4.0 hangs in about one job in ten, also under
    # --mpi=pmi2. So the ranks exit without it, and UCX must not log the closed connections.
    debian-mpich)
        MPI_FLAGS=(-DMPI_Finalize=sched_yield -l:libmpich.so.12)
        MPI_ENVIRONMENT+=(UCX_LOG_LEVEL=fatal)
        ;;
    impi) MPI_ENVIRONMENT+=("I_MPI_ROOT=$prefix" "FI_PROVIDER_PATH=$prefix/lib" "LD_LIBRARY_PATH=$prefix/lib") ;;
    esac
}
