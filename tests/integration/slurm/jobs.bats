#!/usr/bin/env bats
# The kinds of job that sites run, each on the segment.
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

load cluster

setup_file() {
    start_cluster
}

@test "Open MPI: hello, ring and all-to-all on 2, 3 and 4 nodes" {
    run as_user1 srun -N2 --ntasks-per-node=2 mpi-job hello 4
    assert_ranks 4 segment
    run as_user1 srun -N3 --ntasks-per-node=2 mpi-job ring 6
    assert_ranks 6 segment
    run as_user1 srun -N4 --ntasks-per-node=2 mpi-job alltoall 8
    assert_ranks 8 segment
    assert_summaries 9 2
}

@test "Open MPI with fast get" {
    run as_user1 srun -N2 --ntasks-per-node=2 --pmix-shm=fast mpi-job alltoall 4
    assert_ranks 4 segment,fast
}

@test "Open MPI with every second rank on the socket" {
    run as_user1 srun -N2 --ntasks-per-node=2 \
        sh -c '[ $SLURM_LOCALID = 0 ] || unset PMIX_MCA_mca_base_param_files; exec mpi-job alltoall 4'
    assert_modes 2 2
    assert_summaries 2 1 1
}

@test "direct modex, with no collecting fence" {
    run as_user1 srun -N4 --ntasks-per-node=2 pmix-check --fence barrier
    assert_ranks 8 segment
}

@test "--multi-prog" {
    write_file programs '0,3 step-client map' '1-2 env PART=middle step-client map'
    run as_user1 srun -N2 -n4 --multi-prog programs
    assert_ranks 4 segment

    write_file programs '0 mpi-job ring 4' '1-3 env PART=rest mpi-job ring 4'
    run as_user1 srun -N2 -n4 --multi-prog programs
    assert_ranks 4 segment
}

@test "a heterogeneous job" {
    run as_user1 salloc -w n1,n2 --ntasks-per-node=2 : -w n3 -n2 sh -ec '
        het-srun step-client map : step-client map
        het-srun pmix-check --fence barrier : pmix-check --fence barrier
        het-srun mpi-job alltoall 6 : mpi-job alltoall 6'
    assert_ranks 18 segment
    assert_summaries 9 2
}

@test "a heterogeneous step within one allocation" {
    run as_user1 salloc -N3 --ntasks-per-node=3 \
        het-srun -N2 -n3 step-client map : -N1 -n2 step-client map
    assert_ranks 5 segment
}

@test "concurrent steps of one job each have their own segment" {
    run as_user1 salloc -N2 -n4 bash -ec '
        for step in a b c d; do srun --overlap step-client pause $step & done
        for step in a b c d; do until [ -e $step.ready ]; do sleep 0.02; done; done
        touch {a,b,c,d}.go
        wait'
    assert_ranks 16 segment
}

@test "100 consecutive short steps" {
    run as_user1 salloc -N2 bash -ec 'for _ in {1..100}; do srun pmix-check; done'
    assert_ranks 200 segment
    assert_summaries 200 1
}

@test "two users on one node cannot access each other's segment" {
    start_paused_step user1 first -w n1 -n2
    local user1_job_id=$PAUSED_JOB_ID
    start_paused_step user2 second -w n1 -n2
    local user2_job_id=$PAUSED_JOB_ID

    run run_on_node n1 user1 pmix-shm-inspect show "$user1_job_id.0"
    assert_success
    run run_on_node n1 user2 pmix-shm-inspect show "$user1_job_id.0"
    assert_failure
    run run_on_node n1 user1 pmix-shm-inspect dump "$user2_job_id.0"
    assert_failure
    refute_output --partial step.first
    run run_on_node n1 root pmix-shm-inspect list
    assert_output --partial "slurm.pmix.$user1_job_id.0"
    assert_output --partial "slurm.pmix.$user2_job_id.0"

    local socket_variable
    socket_variable=$(as_admin sh -c 'grep -z ^PMIX_SHM_DOOR= /proc/$(pgrep -n -u user1 step-client)/environ' | tr -d '\0')
    run as_user2 srun -w n1 env "$socket_variable" pmix-check
    assert_ranks 1 socket

    resume_step first
    assert_ranks 2 segment
    resume_step second
    assert_ranks 2 segment
}

@test "the inspector shows a live step by JOB.STEP" {
    start_paused_step user1 shown -w n1,n2 --ntasks-per-node=2
    run run_on_node n2 user1 pmix-shm-inspect show "$PAUSED_JOB_ID.0"
    assert_success
    assert_output --partial "slurm.pmix.$PAUSED_JOB_ID.0"
    run as_user1 srun --jobid="$PAUSED_JOB_ID" --overlap --mpi=none -N1 -n1 pmix-shm-inspect verify "$PAUSED_JOB_ID.0"
    assert_success
    resume_step shown
    assert_ranks 4 segment
}

@test "doctor passes in a step on the segment, and reports the cause in one that is not" {
    run as_user1 srun pmix-shm-inspect doctor
    assert_success

    run as_user1 srun --mpi=pmi2 pmix-shm-inspect doctor
    assert_failure
    assert_output --partial pmi2
    assert_output --partial -- --mpi=pmix

    run as_user1 srun --pmix-shm=off pmix-shm-inspect doctor
    assert_failure
    assert_output --partial -- --pmix-shm=on
}
