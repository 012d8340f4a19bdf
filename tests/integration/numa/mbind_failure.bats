#!/usr/bin/env bats
# The memory policy is optional: a job is unaffected when mbind() fails.

load ../../support/common
load ../../support/host

# run_with_failing_mbind NUMA_MODE ERRNO: the segment grows several times, each with an mbind().
run_with_failing_mbind() {
    run env LD_PRELOAD="$PMIX_SHM_BUILD/tests/integration/numa/.libs/mock_mbind.so" \
        ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0" \
        PMIX_MCA_gds_shmem_numa="$1" MBIND_ERRNO="$2" pmix-host pmix-check --bytes 300000 --rounds 2
    assert_modes 4 0
    assert_lines 2 ' fallen_back=0 socket_gets=0 '
    refute_output --partial 'pmix-shm:'
}

@test "a failed mbind leaves the job on the segment" {
    local eperm=1 enomem=12 einval=22 enosys=38
    for mode_and_errno in "auto $eperm" "auto $enomem" "interleave $einval" "local $enosys"; do
        run_with_failing_mbind "${mode_and_errno% *}" "${mode_and_errno#* }"
        assert_line 'mock mbind failed'
    done
}

@test "numa=none never calls mbind" {
    run_with_failing_mbind none 1
    refute_line 'mock mbind failed'
}
