#!/usr/bin/env bats
# tools/check-dependencies, on the sources and on trees that break one rule each.

load ../../support/common

# add_include FILE HEADER
add_include() {
    mkdir -p "$BATS_TEST_TMPDIR"/{shmem,gds,pmi,tools,"${1%/*}"}
    echo "#include \"$2\"" >>"$BATS_TEST_TMPDIR/$1"
}

@test "the sources follow the dependency rules" {
    run -0 "$PMIX_SHM_SOURCE/tools/check-dependencies"
    assert_output ''
}

@test "an include of a higher layer, of the other side or of a private header is reported" {
    add_include shmem/reader/a.c shmem/writer/b.h
    add_include gds/client/a.c gds/server/b.h
    add_include gds/value/a.c src/include/pmix_globals.h
    run -1 "$PMIX_SHM_SOURCE/tools/check-dependencies" "$BATS_TEST_TMPDIR"
    assert_line 'shmem/reader/a.c: shmem/reader/ must not include shmem/writer/b.h'
    assert_line 'gds/client/a.c: gds/client/ must not include gds/server/b.h'
    assert_line 'gds/value/a.c: gds/value/ must not include src/include/pmix_globals.h'
}

@test "a cycle between files is reported" {
    add_include gds/server/a.c gds/server/b.h
    add_include gds/server/b.c gds/server/a.h
    run -1 "$PMIX_SHM_SOURCE/tools/check-dependencies" "$BATS_TEST_TMPDIR"
    assert_line --partial gds/server/a
}
