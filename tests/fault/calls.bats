#!/usr/bin/env bats
# Injects a failure into each allocation and system call of pmix-shm in turn, in a job that
# registers, attaches, commits, grows and fences. A heavy run fails every call; any other run fails
# up to four for each call site. PMIX_SHM_CALLS='3 17' selects calls by number.
#
# Calls fail on node0, where rank 0 is attached and rank 1 on the socket. Both ranks of node1 attach.

load ../support/common
load fault

# run_job CALL_NUMBER FAIL_HOW: sets $output and $status, like `run` but faster.
run_job() {
    status=0
    output=$(
        LD_PRELOAD=$PMIX_SHM_BUILD/tests/fault/.libs/fail_call.so FAIL_AT=$1 FAIL_HOW=$2 \
            ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
            PMIX_MCA_gds_shmem_summary=on PMIX_MCA_gds_shmem_attach_timeout=2 \
            pmix-host --mode attached,hash,attached,attached --host-type prrte --timeout 30 \
            pmix-exchange 300000 2>&1
    ) || status=$?
}

list_calls() {
    run_job 0 once
    assert_modes 3 1 >&2
    awk -v all="$(select_scale 0 1)" '$1 == "fail-call:" { call_numbers[$4, ++count[$4]] = $2 } END {
        for (call_site in count)
            for (i = 1; i <= count[call_site]; i += all ? 1 : int(count[call_site] / 4) + 1)
                print call_numbers[call_site, i] }' <<<"$output" | sort -n
}

# A rank's first value is valid only if that rank died before it had committed its second.
has_stale_value() {
    local rank
    for rank in 0 1 2 3; do
        [[ $output != *"OLD value of rank $rank"* || $output != *"rank $rank has rewritten"* ]] ||
            return 0
    done
    return 1
}

# Sets $outcome to the access mode of rank 0, to an expected error, or to "BAD: REASON".
classify_outcome() {
    local fallback_pattern='pmix-shm: (using hash: |job1: rank [01] on node0 gets its data over the socket: )'
    local error=$'(pmix-exchange|pmix-host): [^\n]*: ([A-Z][-A-Z_ ]+)\n'
    local signal='(rank [0-9] of job1|server of node[0-9]) ended with signal'

    if [[ $output =~ WRONG|timed\ out|Sanitizer|runtime\ error ]]; then
        outcome="BAD: ${BASH_REMATCH[0]}"
    elif has_stale_value; then
        outcome='BAD: a stale value'
    elif [[ $1 == kill && $output == *'rank 0 of job1 ended with signal 9'* ]]; then
        outcome=killed
        [[ $output == *'node0: job1: attached='* && $output != *'the server of'* ]] ||
            outcome='BAD: the server exited with the rank'
    elif [[ $output =~ $signal ]]; then
        outcome='BAD: a crash'
    elif [[ $status -ne 0 ]]; then
        # hash, too, fails a job that has no memory. It needs none of our system calls.
        outcome='BAD: the job failed'
        [[ $FAIL_KIND != memory || ! $output =~ $error ]] || outcome=error
        [[ $outcome != error || $output != *'has no memory for a fetch'* ]] || outcome=no_reply
    elif [[ $output != *'fail-call: '* ]]; then
        outcome=unreached # the order of events is not deterministic
    elif [[ $output == *'pmix-shm: job1: attached=1 '* ]]; then
        outcome=segment
        [[ $output != *' withdrawn='* ]] || outcome=migrated
    elif [[ $output == *'rank 0 of job1: ok, mode socket'* && $output =~ $fallback_pattern ]]; then
        outcome=socket
    else
        outcome='BAD: a silent fallback'
    fi
}

# When one rank fails, the host kills the rest. If one of those is still connecting,
# libpmix 4.2.2 has a double free of its peer object, with any gds. Such a run is retried.
run_with_retries() {
    for _ in 1 2 3; do
        run_job "$1" "$2"
        classify_outcome "$2"
        [[ $outcome == BAD* && $output == *ptl_base_connection_hdlr.c* ]] || return 0
    done
}

# inject_failures FAIL_IN FAIL_KIND FAIL_HOW...: counts each outcome in $outcome_counts.
inject_failures() {
    export FAIL_IN=$1 FAIL_KIND=$2
    local calls call how summary=
    declare -gA outcome_counts=()
    calls=${PMIX_SHM_CALLS:-$(list_calls)}
    for how in "${@:3}"; do
        for call in $calls; do
            run_with_retries "$call" "$how"
            [[ $outcome != BAD* ]] || printf '%s\n' "call $call, $how: $outcome" "$output" ''
            outcome_counts[${outcome%%:*}]=$((${outcome_counts[${outcome%%:*}]:-0} + 1))
        done
    done
    for outcome in "${!outcome_counts[@]}"; do
        summary+=" $outcome=${outcome_counts[$outcome]}"
    done
    print_metric "$(wc -w <<<"$calls") calls, ${*:3}:$summary"
    assert_equal "${outcome_counts[BAD]:-0}" 0
}

assert_outcomes_occurred() {
    [[ -z ${PMIX_SHM_CALLS:-} ]] || return 0
    for outcome; do
        assert [ "${outcome_counts[$outcome]:-0}" -gt 0 ]
    done
}

@test "a failed system call in the server never fails the job" {
    inject_failures server system once persistent
    assert_outcomes_occurred segment migrated socket
}

@test "a failed system call in a rank never fails the job" {
    inject_failures 0 system once persistent
    assert_outcomes_occurred segment socket
}

@test "a failed allocation in the server results in correct values or a PMIx error" {
    inject_failures server memory once persistent
    assert_outcomes_occurred segment socket error no_reply
}

@test "a failed allocation in a rank results in correct values or a PMIx error" {
    inject_failures 0 memory once persistent
    assert_outcomes_occurred segment error
}

@test "the server keeps running if a rank is killed at any step of attaching or remapping" {
    inject_failures 0 system kill
    assert_outcomes_occurred killed
}
