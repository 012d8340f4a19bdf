#!/usr/bin/env bats
# What the objects that ranks load require of a container.

load ../../support/common
load portability

@test "the client needs only glibc's libraries, and no symbol version above GLIBC_2.28" {
    [[ -z ${PMIX_SHM_SANITIZED-} ]] || skip "a sanitized build needs the sanitizers' libraries"
    assert_client_is_portable "$PMIX_SHM_LIBDIR"
}
