#!/usr/bin/env bats
# Programs on conda-forge's Open MPI, for whose libpmix there is no server module. $PMIX_SHM_CONDA must name an
# environment made with
#
#     micromamba create -p DIRECTORY -c conda-forge openmpi
# shellcheck disable=SC2016 # for the rank's shell

load ../../support/common
load ../../support/host

# build_for_conda NAME SOURCE...: conda has no pmix.h, so the system's is used.
build_for_conda() {
    (cd "$PMIX_SHM_SOURCE" && cc -o "$BATS_FILE_TMPDIR/$1" "${@:2}" tests/support/{client,support}.c \
        -D_GNU_SOURCE -I. -I"$PMIX_SHM_CONDA/include" -I"$(pkg-config --variable=includedir pmix)" \
        -L"$PMIX_SHM_CONDA/lib" -Wl,-rpath,"$PMIX_SHM_CONDA/lib",--as-needed -lmpi -lpmix)
}

setup_file() {
    [[ -n ${PMIX_SHM_CONDA:-} ]] || return 0
    build_for_conda conda-check tests/support/{check,layout,usage}.c
    build_for_conda conda-mpi-job tests/integration/mpi/job.c
}

setup() {
    [[ -n ${PMIX_SHM_CONDA:-} ]] || skip "PMIX_SHM_CONDA names no environment with Open MPI"
    [[ -z ${PMIX_SHM_SANITIZED:-} ]] || skip "conda's programs cannot load a sanitized component"
    PATH=$BATS_FILE_TMPDIR:$PATH
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
    export OMPI_MCA_coll=^ucc,hcoll OMPI_MCA_osc=^ucx
}

@test "conda's ranks attach beside the system's, under servers with and without the component" {
    local odd_ranks_on_conda='[ $((PMIX_RANK % 2)) = 0 ] && exec pmix-check "$@"; exec conda-check "$@"'
    for fence in collect barrier; do
        run pmix-host --nodes 3 --host-type prrte --store shmem,hash,shmem \
            sh -c "$odd_ranks_on_conda" sh --fence $fence --rounds 2
        assert_modes 4 2
        assert_lines 2 'attached=2 fallen_back=0 '
        assert_lines 0 '^pmix-shm: '
    done
}

@test "conda's Open MPI runs under servers with the component" {
    run pmix-host --host-type prrte --share-topology conda-mpi-job alltoall 4
    assert_modes 4 0
    assert_lines 2 'attached=2 fallen_back=0 '
}

@test "conda's mpirun loads the component, which falls back and logs one line" {
    run pmix-shm-run timeout 120 "$PMIX_SHM_CONDA/bin/mpirun" --oversubscribe -n 4 \
        conda-mpi-job ring 4
    assert_modes 0 4
    assert_lines 1 '^pmix-shm: using the default gds: there is no module for libpmix '
    assert_lines 1 '^pmix-shm: '
}
