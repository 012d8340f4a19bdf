# Builds and runs the program `world` with one of several MPI libraries. Load it after cluster.bash.
#
# $PMIX_SHM_MPI_ROOT names a directory, readable by all users, with the conda-forge environments
# ompi4 (openmpi=4.1), ompi5 (openmpi=5) and impi (impi_rt).
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

# use_library debian|ompi4|ompi5|impi [COMPILER_FLAG...]: builds `world`, and sets JOB_ENVIRONMENT.
use_library() {
    local prefix=${PMIX_SHM_MPI_ROOT-}/$1 flags
    [[ $1 == debian || ${PMIX_SHM_MPI_ROOT-} ]] || skip "PMIX_SHM_MPI_ROOT is not set"
    JOB_ENVIRONMENT=(OMPI_MCA_pml=ob1 'OMPI_MCA_btl=self,tcp' 'OMPI_MCA_coll=^ucc,hcoll'
        'OMPI_MCA_osc=^ucx' 'OMPI_MCA_mtl=^ofi')
    flags=(-I"$prefix/include" -L"$prefix/lib" "-Wl,-rpath,$prefix/lib" -lmpi)
    case $1 in
    debian) read -ra flags < <(pkg-config --cflags --libs ompi-c) ;;
    # With any gds, their libpmix warns that it lacks munge, which Debian's server advertises.
    ompi?) JOB_ENVIRONMENT+=(PMIX_MCA_psec=native) ;;
    impi)
        flags+=(-DMPICH_ABI)
        JOB_ENVIRONMENT=(FI_PROVIDER=tcp "I_MPI_ROOT=$prefix" "FI_PROVIDER_PATH=$prefix/lib"
            "LD_LIBRARY_PATH=$prefix/lib" I_MPI_PMI=pmix I_MPI_PMI_LIBRARY=libpmix.so.2)
        ;;
    esac
    cc -o "$BATS_TEST_TMPDIR/world" "$PMIX_SHM_SOURCE/tests/integration/mpi/world.c" "${flags[@]}" "${@:2}"
    as_root "$FIXTURE" copy "$CLUSTER" "$TOP/bin" "$BATS_TEST_TMPDIR/world"
}

# run_world [WRAPPER...]: runs 4 ranks on 2 nodes, and asserts the world size. Each rank writes to
# its own file, because Slurm splits long output in the middle of a line and interleaves the parts.
run_world() {
    clear_logs
    run as_user1 env "${JOB_ENVIRONMENT[@]}" srun -w n1,n2 --ntasks-per-node=2 \
        sh -c 'exec "$@" >"output.$SLURM_PROCID" 2>&1' - "$@" "$TOP/bin/world"
    output+=$'\n'$(as_user1 sh -c 'cat output.[0-3]; rm -f output.[0-3]')
    assert_success
    assert_lines 4 '^rank [0-3] of 4$'
}

# Every rank of the last job attached, and the job printed only its own lines.
assert_attached_silently() {
    assert_equal "$(grep -v '^$' <<<"$output")" "$(printf 'rank %d of 4\n' 0 1 2 3)"
    assert_summaries 2 2
}
