#!/usr/bin/env bats
# Data that changes while a job runs, compared with hash. Most of it is new in PMIx 7.0.

load ../../support/common
load ../../support/host
load version

PATH=$PMIX_SHM_BUILD/tests/integration/versions:$PATH

require_pmix_7() {
    need_pmix 7.0 "PMIx 7.0 is required for $1"
}

# assert_not_stale REGEX: no result in the matching output lines is older than in $reference.
assert_not_stale() {
    awk -f "$BATS_TEST_DIRNAME/compare-results.awk" \
        <(grep -E "$1" <<<"$reference") <(grep -E "$1" <<<"$output")
}

# run_changes SCENARIO: ranks 0 and 1 share a node. Sets $output from attached ranks.
run_changes() {
    local modes
    reference=$(pmix-host --store hash pmix-changes "$1")
    for modes in absent,refused:0 attached,absent:2 attached,fast:4; do
        run pmix-host --mode "${modes%:*}" pmix-changes "$1"
        assert_modes "${modes#*:}" $((4 - ${modes#*:}))
        assert_not_stale .
    done
    refute_output --partial withdrawn
}

# run_updates SCENARIO: rank 1 reconnects after each step. hash then sends it what it packed for
# an earlier connection, so only rank 0 is compared. Sets $output from attached ranks.
run_updates() {
    local mode
    reference=$(timeout 120 pmix-updates "$1" hash attached)
    for mode in absent:0 fast:2 attached:2; do
        run timeout 120 pmix-updates "$1" shmem "${mode%:*}"
        assert_modes "${mode#*:}" $((2 - ${mode#*:}))
        assert_not_stale ' rank 0 '
    done
}

assert_deletions() {
    assert_line 'put global/global rank 0 sees 1 1 1 1'
    for step in never-put deleted fenced-again put-then-deleted; do
        assert_lines 12 "^$step (global/global|local/local|remote/remote) rank . sees - - - -$"
    done
    assert_line 'deleted global/local rank 0 sees 1 - 1 1'
    assert_line 'deleted global/remote rank 0 sees 1 1 - -'
    assert_line 'deleted global/internal rank 0 sees 1 1 1 1'
    assert_line 'deleted internal/internal rank 0 sees - - - -'
    assert_lines 16 '^put-again global/.* sees 2 2 2 2$'
    assert_lines 16 '^deleted-then-put global/.* sees 3 3 3 3$'
}

@test "a key is deleted in each scope, for local and remote peers, and put again" {
    require_pmix_7 deletion
    run_changes deletions
    assert_deletions
}

@test "a delta fence keeps earlier keys, and delivers new, changed and deleted ones" {
    require_pmix_7 "delta fences"
    run_changes deltas
    assert_lines 4 '^new3 changing rank . sees 1 2 3 1$'
    assert_lines 4 '^unchanged new1 rank . sees 1 1 1 1$'
    assert_lines 4 '^deleted new1 rank . sees - - - -$'
    assert_lines 4 '^deleted new4 rank . sees 4 4 4 4$'

    # These are deltas: no fence is as large as the five values that a rank has in the end.
    mkdir "$TMPDIR/fences"
    run -0 pmix-host --ppn 1 --save-fences "$TMPDIR/fences" pmix-changes deltas
    assert [ "$(stat -c %s "$TMPDIR"/fences/* | sort -n | tail -n 1)" -lt 500 ]
}

@test "resources that the server registered before the job reach its ranks" {
    run_updates early
    assert_lines 6 '^before-job late\.(small|large|node) rank . sees 1$'
}

@test "resources and job data that are registered or deregistered later reach a running job" {
    require_pmix_7 "late job data"
    run_updates resources
    for expected in replaced:2 added:4 job-updated:5; do
        assert_lines 4 "^${expected%:*} late\.(small|large) rank . sees ${expected#*:}$"
    done
    assert_lines 4 '^removed(-again)? late\.(small|large) rank 1 sees -$'
    assert_lines 24 ' host\.(job|node) rank . sees 1000$'
}

@test "session info and its updates reach a running job" {
    require_pmix_7 "registered sessions"
    run_updates session
    for expected in before-job:1 updated:2 updated-again:3; do
        assert_lines 2 "^${expected%:*} late\.session rank . sees ${expected#*:}$"
    done
    assert_lines 2 '^updated-again pmix\.univ\.size rank . sees 300$'
    assert_lines 2 '^ended host\.job rank . sees 1000$'
}
