#!/usr/bin/env bats
# MPICH and its derivatives start through the PMI service. mpich_family.bash describes
# $PMIX_SHM_MPI_ROOT.

load ../slurm/cluster
load pmi
load mpich_family

# Without I_MPI_PMI_LIBRARY, Intel MPI uses libpmix if a task has SLURM_MPI_TYPE=pmix.
WITHOUT_LIBPMIX=(env -u SLURM_MPI_TYPE)

setup_file() {
    start_pmi_cluster
}

# use_mpi NAME: builds `world`, and turns the service on.
use_mpi() {
    [[ $1 == debian-mpich || ${PMIX_SHM_MPI_ROOT-} ]] || skip "PMIX_SHM_MPI_ROOT is not set"
    select_mpi "$1"
    cc -DMPICH_ABI -o "$BATS_TEST_TMPDIR/world" "$PMIX_SHM_SOURCE/tests/integration/mpi/world.c" "${MPI_FLAGS[@]}"
    as_root "$FIXTURE" copy "$CLUSTER" "$TOP/bin" "$BATS_TEST_TMPDIR/world"
    configure_plugin pmi=on
}

# check_distributions NAME [WRAPPER...]
check_distributions() {
    use_mpi "$1"
    run_step "${MPI_ENVIRONMENT[@]}" srun -N2 --ntasks-per-node=2 --distribution=block -- "${@:2}" world
    assert_world 4
    assert_pmi_mode wire 2 2
    run_step "${MPI_ENVIRONMENT[@]}" srun -N3 --ntasks-per-node=2 --distribution=cyclic -- "${@:2}" world
    assert_world 6
    assert_pmi_mode wire 3 2
}

# run_all_to_all LIBRARY SRUN_OPTION...: an empty LIBRARY selects Intel MPI's own wire client.
run_all_to_all() {
    local wrapper=()
    [[ $1 ]] || wrapper=("${WITHOUT_LIBPMIX[@]}")
    run_step "${MPI_ENVIRONMENT[@]}" ${1:+"I_MPI_PMI_LIBRARY=$LIB/pmi/$1"} srun -N2 --ntasks-per-node=2 "${@:2}" -- \
        "${wrapper[@]}" "$PMIX_SHM_MPI_ROOT/impi/bin/IMB-MPI1" AlltoAll -npmin 4 -msglog 2:3 -iter 2
    assert_success
    assert_lines 1 '^# #processes = 4 *$'
    assert_lines 1 '^ +8 +[12] +[0-9.]+ +[0-9.]+ +[0-9.]+$'
    assert_lines 1 'All processes entering MPI_Finalize'
    assert_lines 0 'pmix-shm: |MPI startup\(\)'
}

@test "Debian's MPICH" {
    check_distributions debian-mpich
}

@test "conda-forge's MPICH" {
    check_distributions mpich
}

@test "conda-forge's MVAPICH" {
    check_distributions mvapich
}

@test "Intel MPI" {
    check_distributions impi "${WITHOUT_LIBPMIX[@]}"
}

@test "IMB-MPI1 AlltoAll, over the wire" {
    use_mpi impi
    run_all_to_all '' --distribution=cyclic
    assert_pmi_mode wire 2 2
}

@test "IMB-MPI1 AlltoAll, through each of our libraries, under the service and under --mpi=pmi2" {
    local library distribution
    use_mpi impi
    for library in libpmi.so.0 libpmi2.so.0; do
        for distribution in block cyclic; do
            run_all_to_all $library --distribution=$distribution
            assert_pmi_mode attached 2 2
        done
        run_all_to_all $library --mpi=pmi2
        assert_logged 0 pmix-shm
    done
}
