#!/usr/bin/env bats
# Real Open MPI jobs, started by its own mpirun.

load ../../support/common
load ../../support/host

setup() {
    [[ -z ${PMIX_SHM_SANITIZED:-} ]] || skip "mpirun cannot load a sanitized component"
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export PMIX_MCA_gds_shmem_summary=1
    job=$PMIX_SHM_BUILD/tests/integration/mpi/mpi-job
    # Shared memory is enough for one job; a spawned one needs TCP, which stays on loopback.
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,uct OMPI_MCA_btl_tcp_if_include=lo
    mpirun=(timeout 120 mpirun --oversubscribe)
}

@test "pmix-shm-run mpirun: hello, ring and all-to-all run on the segment" {
    for program in hello ring alltoall; do
        run pmix-shm-run "${mpirun[@]}" -n 8 "$job" $program 8
        assert_modes 8 0
        assert_lines 8 "^rank [0-7] of 8: $program ok, mode segment$"
        assert_lines 1 '^pmix-shm: .*: attached=8 fallen_back=0 '
    done
}

@test "pmix-shm-run --fast-get mpirun" {
    run pmix-shm-run --fast-get "${mpirun[@]}" -n 8 "$job" alltoall 8
    assert_modes 8 0
    assert_lines 8 'mode segment,fast$'
}

@test "the component does nothing until PMIX_MCA_gds=shmem selects it" {
    export PMIX_MCA_mca_base_component_path=$PMIX_SHM_LIBDIR/mca
    run "${mpirun[@]}" -n 4 "$job" ring 4
    assert_modes 0 4
    refute_output --partial 'pmix-shm:'
    PMIX_MCA_gds=shmem run "${mpirun[@]}" -n 8 "$job" ring 8
    assert_modes 8 0
}

@test "attached ranks, ranks that cannot connect and ranks without the component run in one job" {
    # shellcheck disable=SC2016 # for the rank's shell
    run pmix-shm-run "${mpirun[@]}" -n 6 sh -c '
        case $PMIX_RANK in
        1 | 4) PMIX_SHM_DOOR=nonexistent ;;
        2 | 5) unset PMIX_MCA_mca_base_param_files ;;
        esac
        exec "$0" alltoall 6' "$job"
    assert_modes 2 4
    assert_output --partial 'gets its data over the socket'
}

@test "MPI_Comm_spawn" {
    run pmix-shm-run "${mpirun[@]}" -n 3 "$job" spawn 3
    assert_modes 5 0
    assert_lines 2 'of 2: child ok'
}

@test "the children of a singleton's MPI_Comm_spawn attach" {
    export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    run pmix-shm-run timeout 120 "$job" spawn 1
    assert_success
    assert_lines 2 'of 2: child ok, mode segment$'
    PMIX_MCA_mca_base_component_path=$PMIX_SHM_LIBDIR/mca PMIX_MCA_gds=shmem \
        run timeout 120 "$job" spawn 1
    assert_success
    assert_lines 2 'of 2: child ok, mode segment$'
}

@test "mpirun exports neither the component path nor the selection to its ranks" {
    run -0 pmix-shm-run "${mpirun[@]}" -n 1 sh -c 'env | grep ^PMIX_'
    refute_line --regexp '^PMIX_(MCA_mca_base_component_path|MCA_gds_shmem_enable|PARAM_FILE_PASSED)='
    assert_line 'PMIX_MCA_gds=^none'
}

@test "with an invalid MCA parameter, mpirun logs one line and uses hash" {
    PMIX_MCA_gds_shmem_numa=nearby run pmix-shm-run "${mpirun[@]}" -n 2 "$job" ring 2
    assert_modes 0 2
    assert_lines 1 '^pmix-shm: using hash: gds_shmem_numa is '
    assert_lines 1 '^pmix-shm: '
}

@test "MPI sessions" {
    run pmix-shm-run "${mpirun[@]}" -n 4 "$job" session 4
    [[ $output != *'this MPI has no sessions'* ]] || skip "this Open MPI has no sessions"
    assert_modes 4 0
}

@test "mpi4py, with and without fast get" {
    /usr/bin/python3 -c 'import mpi4py' || skip "python3-mpi4py is not installed"
    for option in -- --fast-get; do
        run pmix-shm-run $option "${mpirun[@]}" -n 4 /usr/bin/python3 "$BATS_TEST_DIRNAME/job.py" 4
        assert_modes 4 0
    done
}
