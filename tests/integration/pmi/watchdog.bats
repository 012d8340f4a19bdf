#!/usr/bin/env bats
# A node that lacks the PMI service ends the step, and a late node does not. Each case takes about
# 30 s, so the steps run concurrently.
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

load ../slurm/cluster
load pmi

setup_file() {
    start_pmi_cluster "Prolog=$TOP/etc/prolog"
}

# start_step NAME USER NODES SCRIPT: runs SCRIPT in one task on each node, in the background.
start_step() {
    (
        SECONDS=0 exit_status=0
        "as_$2" timeout 100 srun --nodelist="$3" --ntasks-per-node=1 sh -c "$4" >"$BATS_TEST_TMPDIR/$1" 2>&1 ||
            exit_status=$?
        echo "$exit_status $SECONDS" >"$BATS_TEST_TMPDIR/$1.status"
    ) 3>&- &
    STEP_PIDS+=($!)
}

# read_step NAME: sets $output and $status like `run`.
read_step() {
    output=$(<"$BATS_TEST_TMPDIR/$1")
    read -r status _ <"$BATS_TEST_TMPDIR/$1.status"
}

@test "a node without the service ends the step, and a node that starts 30 s late does not" {
    local name names=(exits exits-first exited runs runs-first runs-inner late-task late-prolog)
    configure_plugin pmi=on kill_switch=/var/spool/pmix-shm.off
    run_on_node n2 root touch /var/spool/pmix-shm.off
    # The prolog delays slurmstepd itself, for user2 on n4. srun's launch times out after 20 s.
    write_file "$TOP/etc/prolog" '#!/bin/sh' '[ "$SLURM_JOB_USER $SLURMD_NODENAME" != "user2 n4" ] || /bin/sleep 10'
    as_admin chmod +x "$TOP/etc/prolog"

    start_step exits user1 n1,n2 '[ -z "$PMI_FD" ] || pmi-job exchange'
    start_step exits-first user1 n2,n3 '[ -z "$PMI_FD" ] || pmi-job exchange'
    start_step exited user1 n1,n2,n3 '[ -z "$PMI_FD" ] || { sleep 2; pmi-job exchange; }'
    start_step runs user1 n1,n2 '[ "$PMI_FD" ] || exec sleep 200; pmi-job exchange'
    start_step runs-first user1 n2,n3 '[ "$PMI_FD" ] || exec sleep 200; pmi-job exchange'
    start_step runs-inner user1 n1,n2,n3,n4 '[ "$PMI_FD" ] || exec sleep 200; pmi-job exchange'
    start_step late-task user1 n1,n3,n4 '[ "$PMI_RANK" != 1 ] || sleep 30; pmi-job exchange'
    start_step late-prolog user2 n1,n3,n4 'pmi-job exchange'
    wait "${STEP_PIDS[@]}"

    for name in "${names[@]}"; do
        echo "# $name: exit status and seconds: $(<"$BATS_TEST_TMPDIR/$name.status")" >&3
    done
    for name in "${names[@]}"; do
        read_step "$name"
        if [[ $name == late-* ]]; then
            assert_success
            assert_lines 3 '^rank [0-2] of 3$'
            refute_output --partial 'pmix-shm: '
        else
            assert_failure
            assert_not_equal "$status" 124
            assert_output --regexp 'PMI on n[134] ends the step: .*a node lacks the PMI service'
            refute_output --regexp 'rank . of '
        fi
    done
    assert_pmi_mode wire 6 1
}
