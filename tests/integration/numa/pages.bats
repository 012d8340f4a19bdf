#!/usr/bin/env bats
# The NUMA nodes of a segment's pages. `make check-numa` runs this in a guest that has
# CPU 0 on NUMA node 0 and CPU 1 on node 1.
# shellcheck disable=SC2016 # for the rank's shell

load ../../support/common
load ../../support/host

setup() {
    assert_equal "$(cat /sys/devices/system/node/node*/cpulist | xargs)" '0 1'
}

# run_bound_job NUMA_MODE SERVER_CPU RANK_0_CPU RANK_1_CPU: two servers, each with 8 MiB of local
# commits and 8 MiB from fences. Prints the NUMA nodes of the first server's pages.
run_bound_job() {
    local rank='shift $((PMIX_RANK % 2)); taskset -c $1 pmix-check --bytes 2097152 --rounds 2 &&
        { [ $PMIX_RANK != 0 ] || pmix-shm-inspect show --json "$PMIX_SHM_DOOR" >"$0"; }'
    PMIX_MCA_gds_shmem_numa=$1 run taskset -c "$2" \
        pmix-host --timeout 400 sh -c "$rank" "$TMPDIR/show" "$3" "$4"
    assert_modes 4 0
    jq -r '"# " + ([.numa[] | "node \(.numa_node): \(.bytes) bytes, \(.policy)"] | join("; "))' \
        "$TMPDIR/show" >&3
}

# assert_page_share NUMA_NODE MIN_PERCENT POLICY
assert_page_share() {
    jq -e --argjson node "$1" --argjson percent "$2" --arg policy "$3" '
        ([.numa[].bytes] | add) as $all | .numa[] | select(.numa_node == $node) |
        $all >= 16777216 and .bytes * 100 >= $all * $percent and .policy == $policy' "$TMPDIR/show"
}

@test "auto: with the ranks on one node, the pages are on that node, not the server's" {
    run_bound_job auto 0 1 1
    assert_page_share 1 95 preferred
    run_bound_job auto 1 0 0
    assert_page_share 0 95 preferred
}

@test "auto: with ranks on both nodes, the pages are interleaved" {
    run_bound_job auto 0 0 1
    assert_page_share 0 45 interleave
    assert_page_share 1 45 interleave
}

@test "interleave: over both nodes, wherever the ranks are" {
    run_bound_job interleave 0 0 0
    assert_page_share 0 45 interleave
    assert_page_share 1 45 interleave
}

@test "local: on the server's node" {
    run_bound_job local 1 0 0
    assert_page_share 1 100 local
}

@test "none: no policy, so the kernel allocates on the server's node" {
    run_bound_job none 1 0 0
    assert_page_share 1 100 default
}
