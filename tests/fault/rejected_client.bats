#!/usr/bin/env bats
# A connection that libpmix rejects has no effect on the host or on another job.

load ../support/common
load fault

assert_rejection_is_isolated() {
    run timeout 60 rejected-client shmem "$1"
    assert_modes 1 0
    assert_line 'closed descriptors: 0'
}

@test "a client with the wrong uid" {
    assert_rejection_is_isolated wrong_uid
}

@test "a client with the wrong gid" {
    assert_rejection_is_isolated wrong_gid
}

@test "a client that is killed in PMIx_Init" {
    assert_rejection_is_isolated killed
}
