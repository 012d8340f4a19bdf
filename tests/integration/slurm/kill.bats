#!/usr/bin/env bats
# SIGKILL leaves no file, socket or shared memory of pmix-shm on the node.
# shellcheck disable=SC2016 # single quotes hold commands for the cluster's shells

load cluster

setup_file() {
    start_cluster
}

# A memfd exists while it is open, mapped, or in flight on a socket. Slurm and libpmix have no
# abstract socket, and Slurm's own memfds have other names.
list_sockets_and_memory() {
    run_on_node n1 root sh -c '
        grep @ /proc/net/unix
        { ls -l /proc/[0-9]*/fd; cat /proc/[0-9]*/maps; } 2>/dev/null | grep -E "memfd:pmix|io_uring"
        ipcs -m | grep ^0x' </dev/null || true
}

# Excludes slurmd's files, and the tool rendezvous files that libpmix creates with any gds.
list_store_files() {
    run_on_node n1 root find /tmp /dev/shm /var/spool -type f \
        ! -name 'cred_state*' ! -name slurmd.pid ! -name 'hwloc_topo_*' \
        ! -name 'pmix.n1.tool*' </dev/null
}

check_no_leaks() {
    local leaks
    leaks=$(list_sockets_and_memory)$(list_store_files)
    [[ -z $leaks ]] || { echo "leaked: $leaks" && false; }
}

# Commands that print the pid to kill, once it exists. slurmstepd is identified by its socket,
# which its children share until they exec.
FIND_SLURMSTEPD='ss -Hxlp src "/var/spool/slurmd/n[12]_*" | grep -Po "pid=\K[0-9]+" | sort -n | head -n 1'
FIND_RANK='cat rank0.pid 2>/dev/null'

# kill_during_step FIND_COMMAND DELAY SRUN_OPTION...: on n1, in a step that fences in a loop.
kill_during_step() {
    as_admin rm -f rank0.pid
    run_on_node n1 root sh -ec 'until pid=$(eval "$0") && [ "$pid" ]; do :; done; sleep $1; kill -KILL $pid' \
        "$1" "$2" </dev/null 3>&- &
    local kill_command_pid=$!
    as_user1 sh -c 'echo $$ >srun.pid; exec srun "$@"' - --ntasks-per-node=2 "${@:3}" sh -c '
        echo $$ >rank$SLURM_PROCID.pid
        exec pmix-check --same-key --bytes 50000 --rounds 1000000' &>"$BATS_TEST_TMPDIR/step" 3>&- &
    STEP_PID=$!
    wait $kill_command_pid
}

# srun would wait for the dead slurmstepd, and n2's would try to reach it for 30 s. With any gds,
# a rank blocks indefinitely if it sends a request just as its server dies.
kill_remaining_processes() {
    as_admin sh -c 'kill -KILL $(cat srun.pid)' || true
    wait "$STEP_PID" || true
    as_admin scancel --user=user1
    as_admin pkill -KILL -x pmix-check || true
    wait_until kill_step_on_n2
}

kill_step_on_n2() {
    run_on_node n2 root sh -c 'pid=$(eval "$0"); [ -z "$pid" ] || kill -KILL $pid' "$FIND_SLURMSTEPD" </dev/null
    is_cluster_idle
}

@test "a running step has an attach socket, a segment and no file; a finished step has none" {
    start_paused_step user1 live -w n1 -n2
    run list_sockets_and_memory
    assert_output --partial @
    assert_output --partial memfd:pmix
    run list_store_files
    assert_output ''
    resume_step live
    assert_ranks 2 segment
    wait_until check_no_leaks
}

@test "SIGKILL of a rank, from its start to the middle of its fences" {
    for delay in 0 0.02 0.3; do
        kill_during_step "$FIND_RANK" $delay -w n1
        wait "$STEP_PID" || true
        wait_until check_no_leaks
        wait_until is_cluster_idle
    done
    run as_user1 srun -w n1 pmix-check
    assert_ranks 1 segment
}

@test "SIGKILL of a rank in PMIx_Init: slurmstepd exits" {
    local rank_count
    for rank_count in 1 2 4; do
        run as_user1 srun -w n1 -n $rank_count step-client kill-in-init
        assert_failure 137
        wait_until is_cluster_idle
    done
    assert_logged 3 '^n1:.*pmix-shm: slurm\.pmix\.[0-9.]+: attached=0 '
    check_no_leaks
}

@test "SIGKILL of slurmstepd, from its start to the middle of its fences" {
    for delay in 0 0.03 0.1 0.4; do
        kill_during_step "$FIND_SLURMSTEPD" $delay -w n1,n2
        kill_remaining_processes
        assert_logged 0 "^n1:.*done with"
        wait_until check_no_leaks
    done
    run as_user1 srun -w n1,n2 pmix-check
    assert_ranks 2 segment
}

@test "stock PMIx leaves its segment files when slurmstepd is killed" {
    local has_segment='find /tmp /var/spool -type f | grep -Eq "dstor|shmem2"'
    kill_during_step "$has_segment && $FIND_SLURMSTEPD" 0 -w n1 --pmix-shm=off
    kill_remaining_processes
    run list_store_files
    assert_output --regexp 'dstor|shmem2'
}
