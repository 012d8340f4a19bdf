#!/usr/bin/env bats
# Nodes whose host name is not their NodeName.
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

load cluster

setup_file() {
    start_cluster
    [[ -n $CLUSTER_SKIP_REASON ]] ||
        as_root "$FIXTURE" copy "$CLUSTER" "$TOP/bin" "$PMIX_SHM_BUILD/tests/integration/host/pmix-placement"
}

# set_hostnames N1_HOSTNAME N2_HOSTNAME: slurmstepd's libpmix reads the name at each step.
set_hostnames() {
    run_on_node n1 root hostname "$1"
    run_on_node n2 root hostname "$2"
}

# assert_step_succeeds COMMAND...: n1 and n2 each have an attached rank and one on the socket.
assert_step_succeeds() {
    run as_user1 srun -w n1,n2 --ntasks-per-node=2 \
        sh -c '[ $SLURM_LOCALID = 0 ] || export PMIX_SHM_DOOR=nonexistent; exec "$@"' - "$@"
    assert_modes 2 2
}

@test "host names that are unrelated to NodeName" {
    set_hostnames alpha beta.example.test
    assert_step_succeeds mpi-job alltoall 4
    assert_step_succeeds pmix-placement 0,1/n1/alpha 2,3/n2/beta,beta.example.test
    run as_user1 srun -w n1,n2 --ntasks-per-node=2 --pmix-shm=off mpi-job alltoall 4
    assert_modes 0 4
}

@test "host names that are NodeName with a domain" {
    set_hostnames n1.example.test n2.example.test
    assert_step_succeeds pmix-placement 0,1/n1,n1.example.test 2,3/n2,n2.example.test
}

@test "two nodes with one host name, which is the NodeName of the first" {
    set_hostnames n1 n1
    assert_step_succeeds pmix-placement 0,1/n1 2,3/n2
}
