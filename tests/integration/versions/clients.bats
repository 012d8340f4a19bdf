#!/usr/bin/env bats
# Ranks on other releases of libpmix than their server's. $PMIX_SHM_CLIENT_LIBPMIX must list them,
# separated by colons: each a libpmix.so.2, or an object of Open MPI that contains a libpmix.
# shellcheck disable=SC2016 # for the rank's shell

load ../../support/common
load ../../support/host

setup() {
    [[ -n ${PMIX_SHM_CLIENT_LIBPMIX:-} ]] || skip "PMIX_SHM_CLIENT_LIBPMIX lists no libpmix"
    [[ -z ${PMIX_SHM_SANITIZED:-} ]] || skip "sanitized ranks cannot preload a library"
    IFS=: read -ra libraries <<<"$PMIX_SHM_CLIENT_LIBPMIX"
    PATH=$TMPDIR/ranks:$PMIX_SHM_BUILD/tests/conformance:$PATH
}

# Puts commands first in PATH that run the rank programs on the libpmix $1. Sets $version.
select_libpmix() {
    local directory=$TMPDIR/ranks program preload=
    mkdir -p "$directory"
    ln -sf "$1" "$directory/libpmix.so.2"
    version=$(python3 -c 'import ctypes, os, sys
get_version = ctypes.CDLL(sys.argv[1], os.RTLD_LAZY).PMIx_Get_version
get_version.restype = ctypes.c_char_p
print(get_version().decode())' "$1" | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1)
    echo "ranks on libpmix $version: $1"
    nm -D "$1" | grep -q ' T PMIx_Value_destruct' ||
        preload=$PMIX_SHM_BUILD/tests/integration/versions/.libs/missing_functions.so
    for program in support/pmix-check conformance/pmix-{scenario,features}; do
        cat >"$directory/${program#*/}" <<EOF
#!/bin/sh
[ -z "\$PMIX_MCA_mca_base_component_path" ] || PMIX_MCA_mca_base_component_path="$PMIX_SHM_LIBDIR/mca;"
export LD_LIBRARY_PATH="$directory:$(dirname "$1"):$(dirname "$1")/.." LD_PRELOAD="\$LD_PRELOAD $preload"
exec "$PMIX_SHM_BUILD/tests/$program" "\$@"
EOF
        chmod +x "$directory/${program#*/}"
    done
}

@test "ranks attach, and read the job map and every endpoint without the socket" {
    for library in "${libraries[@]}"; do
        select_libpmix "$library"
        for host_type in slurm prrte; do
            run pmix-host --host-type $host_type --mode attached,fast,direct-off,attached \
                pmix-check --job-map --rounds 3 --same-key
            assert_modes 4 0
            assert_lines 2 'attached=2 fallen_back=0 socket_gets=0 '
            assert_lines 0 '^pmix-shm: '
        done
        run pmix-host pmix-check --fence barrier
        assert_modes 4 0
    done
}

@test "results satisfy the model, and none is older than that of the same ranks on hash" {
    for library in "${libraries[@]}"; do
        select_libpmix "$library"
        run pmix-differ --seed 6 --jobs "${PMIX_SHM_JOBS:-2}" --profile portable --variants attached,direct-off
        assert_success
        assert_line --regexp '^[0-9]+ jobs, [1-9][0-9]{2,} gets compared, 0 violations, 0 runs failed$'
    done
}

@test "ranks initialise again, and get on several threads during a fence" {
    for library in "${libraries[@]}"; do
        select_libpmix "$library"
        run pmix-host --nodes 3 pmix-features reinit
        assert_modes 12 0
        run pmix-host --nodes 3 pmix-features threads
        assert_modes 6 0
    done
}

@test "the fallback line names a user's PMIX_MCA_gds as the cause, and the version of libpmix" {
    for library in "${libraries[@]}"; do
        select_libpmix "$library"
        run pmix-host --nodes 1 --mode hash pmix-check
        assert_modes 0 2
        assert_lines 1 "^pmix-shm: .* its PMIX_MCA_gds excludes .* \(libpmix $version\)$"
        assert_lines 1 '^pmix-shm: '
    done
}
