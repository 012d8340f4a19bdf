#!/usr/bin/env bats
# Jobs on several real servers: each modex type, fallback, and malformed input.

load ../../support/common
load ../../support/host

FALLBACK_PATTERN='^pmix-shm: job1: rank [0-9]+ on node[0-9] gets its data over the socket: .'

@test "the test host runs a job on stock hash and on the default gds" {
    run pmix-host --store hash,default pmix-check --rounds 2
    assert_modes 0 4
    assert_lines 2 'no counters$'
}

@test "the test host fails when a rank fails, and kills the other ranks" {
    # shellcheck disable=SC2016 # for the rank's shell
    run -1 pmix-host --store hash sh -c '[ "$PMIX_RANK" != 2 ] && exec pmix-check'
    assert_line 'pmix-host: rank 2 of job1 ended with status 1'
}

@test "after a collecting fence no get goes over the socket" {
    for host_type in slurm prrte maps; do
        for map in block cyclic irregular; do
            run pmix-host --nodes 3 --ppn 3 --host-type $host_type --map $map pmix-check --job-map
            assert_modes 9 0
            assert_lines 3 ' fallen_back=0 socket_gets=0 bytes=[1-9]'
        done
    done
}

@test "a one-node job reads local commits from the segment" {
    run pmix-host --nodes 1 --ppn 4 pmix-check
    assert_modes 4 0
    assert_line --partial 'node0: job1: attached=4 fallen_back=0 socket_gets=0 '
}

@test "after a fence that collects nothing, remote data comes by direct modex" {
    run pmix-host --nodes 3 pmix-check --fence barrier
    assert_modes 6 0
    assert_lines 3 'attached=2 fallen_back=0 socket_gets=[1-8] '
}

@test "direct modex works with no fence at all" {
    run pmix-host --nodes 3 --map cyclic pmix-check --fence none
    assert_modes 6 0
}

@test "repeated fences deliver each new key" {
    run pmix-host pmix-check --rounds 20 --bytes 20000
    assert_modes 4 0
    assert_lines 2 ' socket_gets=0 '
}

@test "a key that is put again has its new value after the next collecting fence" {
    run pmix-host --mode attached,fast pmix-check --rounds 20 --same-key
    assert_modes 4 0
    assert_lines 2 'mode segment,fast$'
}

@test "ranks whose attach fails finish with the same values, and each node logs the reason once" {
    for fence in collect barrier; do
        run pmix-host --ppn 3 --mode refused pmix-check --job-map --rounds 2 --fence $fence
        assert_modes 0 6
        assert_lines 2 "$FALLBACK_PATTERN"
        assert_lines 2 'attached=0 fallen_back=3 .* fallback_[a-z_]+=3$'
    done
}

@test "ranks that lack the component finish with the same values" {
    for host_type in slurm prrte maps; do
        run pmix-host --ppn 3 --host-type $host_type --map irregular --mode absent pmix-check --job-map
        assert_modes 0 6
        assert_lines 2 "$FALLBACK_PATTERN"
    done
}

@test "every client mode works in one job, whichever connects last" {
    for modes in attached,fast,refused,absent,hash hash,absent,refused,fast,attached; do
        for fence in collect barrier; do
            run pmix-host --ppn 5 --mode $modes pmix-check --job-map --rounds 2 --fence $fence
            assert_modes 4 6
            assert_lines 2 'attached=2 fallen_back=3 '
        done
    done
}

@test "servers with and without the component work in one job" {
    for fence in collect barrier; do
        run pmix-host --nodes 3 --store shmem,hash,default pmix-check --fence $fence
        assert_modes 2 4
        assert_lines 2 'no counters$'
    done
}

@test "malformed job information is rejected with its cause, and the running job is unaffected" {
    run pmix-host --nodes 1 --ppn 4 --malformed-jobs pmix-check --job-map
    assert_modes 4 0
    assert_lines 9 '^node0: malformed job [a-z-]+: rejected'
    assert_lines 9 '^pmix-shm: [a-z-]+: its job info is refused: .'
}

@test "a malformed fence blob fails that fence with its cause, and leaves earlier data valid" {
    for corruption in truncate all-bytes payload; do
        run pmix-host --corrupt-fence 2 --corruption $corruption \
            pmix-check --rounds 3 --failing-round 2
        assert_modes 4 0
        assert_lines 4 'the fence failed with '
        assert_lines 2 '^pmix-shm: .*fence'
    done
}

@test "a get leaks nothing" {
    run pmix-host --mode attached,fast pmix-check --leak-gets 2000
    assert_modes 4 0
}
