#!/usr/bin/env bats
# docs/troubleshooting.md quotes every message of the product, and no message that it lacks.

load ../../support/common

setup() {
    page=$PMIX_SHM_SOURCE/docs/troubleshooting.md
    edited_page=$BATS_TEST_TMPDIR/troubleshooting.md
}

compare_messages() {
    python3 "$BATS_TEST_DIRNAME/compare_messages.py" "$PMIX_SHM_SOURCE" "$1"
}

@test "the page and the source have the same messages" {
    run -0 compare_messages "$page"
    assert_output --regexp '^message_count=[0-9]+$'
    assert [ "${output#*=}" -ge 120 ]
}

@test "a message that the page lacks is reported, with its macros expanded" {
    grep -v 'attach socket in PMIX_SHM_DOOR' "$page" >"$edited_page"
    run -1 compare_messages "$edited_page"
    assert_line --regexp '^not on the page: the client cannot .* in PMIX_SHM_DOOR \(shmem/'
}

@test "a quotation that the source lacks is reported, also after a known stem" {
    sed 's/using hash: gds_shmem_NAME is/using hash: gds_shmem_NAME was/' "$page" >"$edited_page"
    run -1 compare_messages "$edited_page"
    assert_line --partial 'not in the source: using hash: gds_shmem_NAME was'
}
