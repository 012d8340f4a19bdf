#!/usr/bin/env bats
# Servers that run many jobs or very large ones, and hosts and ranks with several threads.

load ../support/common
load fault

@test "gets on other threads during PMIx_Finalize return a value or an error" {
    for mode in attached fast; do
        run pmix-host --nodes 1 --jobs "$(select_scale 5 50)" --mode $mode pmix-threads finalize
        assert_modes $((2 * $(select_scale 5 50))) 0
    done
}

@test "the fast-get library treats an empty namespace as the caller's" {
    run pmix-host --nodes 1 --mode fast pmix-threads empty-nspace
    assert_modes 2 0
    assert_lines 2 '^with an empty namespace: segment,fast$'
}

@test "PMIx_server_setup_fork on a host thread leaves each commit atomic" {
    run timeout 120 pmix-long-lived setup-fork
    assert_modes 2 0
}

@test "1,000 live jobs fit in ulimit -n 1024: the last attaches, and the first runs on the socket" {
    run timeout 120 prlimit --nofile=1024 pmix-long-lived many-jobs 1000
    assert_modes 2 2
    assert_lines 2 '^rank . of job999: ok, mode segment$'
    assert_lines 1 '^pmix-shm: job0: .* over the socket: the server is short of descriptors'
    assert_lines 1 '^pmix-shm: '
}

@test "with enough descriptors, every live job keeps its attach socket" {
    run timeout 120 prlimit --nofile=1024 pmix-long-lived many-jobs 200
    assert_modes 4 0
}

@test "each registration has a different random attach socket name" {
    run timeout 120 pmix-long-lived socket-names
    assert_modes 6 0
    assert_equal "$(grep -oE '^pmix-shm\.[0-9a-f]{16}' <<<"$output" | sort -u | wc -l)" 3
}

@test "gets at PMIX_RANK_UNDEF do not search 100,000 ranks" {
    run timeout 60 pmix-long-lived undefined-rank
    assert_modes 2 0
}

@test "PMIx_Connect does not copy the job map of 100,000 ranks into a rank" {
    skip_if_sanitized 'a sanitizer quarantines freed memory'
    run timeout 120 pmix-long-lived connect
    assert_modes 2 0
    assert_lines 2 '^peak growth: 1?[0-9] MiB$'
}
