#!/usr/bin/env bats
# Very small and very large data. The limits of the format are in test_limits.c.

load ../support/common
load fault

# In MiB. libpmix 7 refuses a commit of more than 32, with any store.
export PMIX_MCA_ptl_base_max_msg_size=1024

# assert_no_fallback RANK_COUNT: all ranks attached, and read every value from the segment.
assert_no_fallback() {
    assert_modes "$1" 0
    refute_output --regexp 'withdrawn|socket_gets=[1-9]'
}

# Runs the job with attached ranks, then with ranks that use the socket.
run_in_both_access_modes() {
    run pmix-host --mode attached,fast --timeout 1000 "$@"
    assert_no_fallback 4
    run pmix-host --mode refused --timeout 1000 "$@"
    assert_modes 0 4
}

@test "empty values" {
    run_in_both_access_modes pmix-sizes empty 0
}

@test "keys of 511 bytes" {
    run_in_both_access_modes pmix-sizes key-length 511
}

@test "many keys on one rank: 1,000, or 10,000 in a heavy run" {
    run_in_both_access_modes pmix-sizes keys "$(select_scale 1000 10000)"
}

@test "a large value: 7 MiB, or 64 MiB in a heavy run" {
    run pmix-host --ppn 1 --timeout 1000 pmix-check --bytes $(($(select_scale 7 64) << 20))
    assert_no_fallback 2
}

@test "a segment of many regions: 17 MiB, or 4.25 GiB in a heavy run" {
    local bytes=$(($(select_scale 1 256) << 20))
    run pmix-host --nodes 1 --ppn 18 --timeout 3000 pmix-sizes sequential $bytes
    assert_no_fallback 18
    assert [ "$(get_counter node0 bytes)" -gt $((17 * bytes)) ]
    print_metric "$(grep '^node0: ' <<<"$output")"
}

@test "144 nodes with 6,300 bytes for each rank: 2 ranks each, or 128 in a heavy run" {
    run "$PMIX_SHM_BUILD/perf/pmix-bench" --nodes 144 --ppn "$(select_scale 2 128)" --bytes 6300 \
        --stores shmem --no-growth --timeout 3000
    assert_success
    assert_no_socket_gets
}
