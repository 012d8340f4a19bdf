#!/usr/bin/env bats

load ../../support/common
load ../../support/host

@test "a host can register a job again, add to it, and fork" {
    run -0 "$PMIX_SHM_BUILD/tests/integration/host/registration"
    assert_output --partial '[  PASSED  ] 4 test(s)'
}
