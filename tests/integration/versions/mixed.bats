#!/usr/bin/env bats
# Two versions of libpmix on one node, with their modules in one prefix.
#
# $PMIX_SHM_OTHER_BUILD must name a build directory for another libpmix, in which `make check` has
# run. If that was in a Debian tree, $PMIX_SHM_OTHER_ROOT names the tree, and the build directory is
# a path within it.
# shellcheck disable=SC2016 # for the rank's shell

load ../../support/common
load ../../support/host

get_other_variable() {
    sed -n "s/^PMIX_SHM_$1='\(.*\)'$/\1/p" "$other_build/stage/paths"
}

# Writes the command `other-NAME`. It starts a program of a tree with that tree's libraries.
create_other_wrapper() {
    local root=${PMIX_SHM_OTHER_ROOT:-} libraries loader=()
    if [[ -n $root ]]; then
        libraries=$root/usr/lib/$(cc -print-multiarch)
        loader=(env "PMIX_DESTDIR=$root" "$libraries"/ld-linux*.so.? --library-path "$libraries")
    fi
    printf '#!/bin/bash\nexec %s "$@"\n' "$(printf '%q ' "${loader[@]}" "$other_build/tests/support/$1")" \
        >"$TMPDIR/other-$1"
    chmod +x "$TMPDIR/other-$1"
}

setup() {
    [[ -n ${PMIX_SHM_OTHER_BUILD:-} ]] || skip "PMIX_SHM_OTHER_BUILD names no second build"
    other_build=${PMIX_SHM_OTHER_ROOT:-}$PMIX_SHM_OTHER_BUILD
    other_version=$(get_other_variable PMIX_VERSION)
    cp -a "$PMIX_SHM_LIBDIR" "$TMPDIR/shared"
    PMIX_SHM_LIBDIR=$TMPDIR/shared
    other_module=$PMIX_SHM_LIBDIR/pmix_shm_pmix-$other_version.so
    cp "${PMIX_SHM_OTHER_ROOT:-}$(get_other_variable LIBDIR)/${other_module##*/}" "$other_module"
    create_other_wrapper pmix-host
    create_other_wrapper pmix-check
    PATH=$TMPDIR:$PATH
}

# Even ranks run on this build's libpmix, and odd ranks on the other.
MIXED_RANK_SCRIPT='[ $((PMIX_RANK % 2)) = 0 ] && exec env -u PMIX_DESTDIR pmix-check "$@"
    exec other-pmix-check "$@"'

# assert_versions_share_segment HOST
assert_versions_share_segment() {
    "$1" --store hash sh -c "$MIXED_RANK_SCRIPT" sh || skip "these two libpmix versions are incompatible, even on hash"
    for host_type in slurm prrte; do
        run "$1" --host-type $host_type --mode attached,attached,fast,fast sh -c "$MIXED_RANK_SCRIPT" sh \
            --job-map --rounds 3 --same-key
        assert_modes 4 0
        assert_lines 2 'attached=2 fallen_back=0 socket_gets=0 '
    done
    run "$1" sh -c "$MIXED_RANK_SCRIPT" sh --fence barrier
    assert_modes 4 0
    run "$1" --mode absent,refused sh -c "$MIXED_RANK_SCRIPT" sh
    assert_modes 0 4
}

@test "ranks of both versions share the segment of this version's server" {
    assert_versions_share_segment pmix-host
}

@test "ranks of both versions share the segment of the other version's server" {
    assert_versions_share_segment other-pmix-host
}

@test "a module under another version's name is rejected, and the job runs" {
    cp "$PMIX_SHM_LIBDIR/pmix_shm_pmix-$PMIX_SHM_PMIX_VERSION.so" "$other_module"
    run other-pmix-host --nodes 1 other-pmix-check
    assert_modes 0 2
    assert_lines 1 "^pmix-shm: using hash: .*pmix_shm_pmix-$other_version.so"
    assert_lines 1 '^pmix-shm: '
}
