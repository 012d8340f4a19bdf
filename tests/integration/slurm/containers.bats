#!/usr/bin/env bats
# Tasks that cannot see slurmstepd's files still attach. Every job here has a private
# /tmp and /dev/shm, from job_container/tmpfs.
# shellcheck disable=SC2016 # single quotes hold commands for the tasks' shells

load cluster

# Slurm bind-mounts each job's mount namespace, which Linux allows only if its id is above the node's.
# Linux 6.18 gives each CPU its own range of ids, so this cluster is bound to one CPU.
setup_file() {
    taskset --cpu-list --pid "$(awk '/^Cpus_allowed_list:/ { print $2 + 0 }' /proc/self/status)" $BASHPID
    start_cluster JobContainerType=job_container/tmpfs PrologFlags=Contain
}

# assert_attaches_under WRAPPER...
assert_attaches_under() {
    run as_user1 srun -N2 --ntasks-per-node=2 "$@" pmix-check
    assert_ranks 4 segment
    assert_summaries 2 2
}

@test "stock PMIx 5 aborts MPI_Init under job_container/tmpfs" {
    if [[ $PMIX_SHM_PMIX_VERSION == 4.* ]]; then
        skip "PMIx 4 keeps its files in slurmd's spool directory, which jobs can see"
    fi
    run as_user1 srun -N2 --ntasks-per-node=2 --pmix-shm=off mpi-job hello 4
    assert_failure
    assert_output --partial PMIX_ERR_FILE_OPEN_FAILURE
}

@test "Open MPI runs on the segment under job_container/tmpfs" {
    run as_user1 srun -N2 --ntasks-per-node=2 mpi-job alltoall 4
    assert_ranks 4 segment
    assert_summaries 2 2
}

@test "in user, mount and pid namespaces, with none of the node's temporary files" {
    as_user1 unshare -r true || skip "this kernel does not allow unprivileged user namespaces"
    assert_attaches_under unshare --map-current-user --keep-caps --mount --pid --fork --mount-proc sh -ec '
        for directory in /tmp /dev/shm /var/spool; do mount -t tmpfs tmpfs $directory; done
        exec "$@"' -
}

@test "as root of a user namespace" {
    as_user1 unshare -r true || skip "this kernel does not allow unprivileged user namespaces"
    assert_attaches_under unshare --map-root-user --mount --pid --fork
}

@test "under a wrapper that closes all descriptors" {
    assert_attaches_under bash -c '
        for path in /proc/$$/fd/*; do fd=${path##*/}; ((fd < 3)) || exec {fd}>&-; done
        exec "$@" <&-' -
}

@test "with any umask" {
    run as_user1 bash -ec 'for mask in 000 077 777; do (umask $mask; srun -N2 pmix-check); done'
    assert_ranks 6 segment
}

@test "in another group" {
    run as_user1 sg shared -c 'srun -N2 sh -c "id -gn; pmix-check"'
    assert_line shared
    assert_ranks 2 segment
}
