# Shared fixture of the Slurm tests: one cluster for each file, with the product installed in it.
# Each test starts on idle nodes, with empty logs and the plugin configured without arguments.
# shellcheck disable=SC2034,SC2154 # bats and the tests share these variables

load ../../support/common
load ../../support/host

FIXTURE=$PMIX_SHM_SOURCE/tests/integration/slurm/cluster
TOP=/run/cluster
LIB=$TOP/lib
NODES=(n1 n2 n3 n4)

# In a container sudo often warns about the host name, which would appear in $output.
as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo -n "$@" 2> >(sed -u '/^sudo: unable to resolve host/d' >&2 3>&-)
    fi
}

# run_on_node NODE USER COMMAND...: after a timeout, also cancels all jobs, which would keep
# the command's output open.
run_on_node() {
    local exit_status=0
    as_root timeout -k 5 240 "$FIXTURE" enter "$CLUSTER" "$@" 3>&- || exit_status=$?
    if ((exit_status == 124)); then
        as_root "$FIXTURE" enter "$CLUSTER" head root scancel --signal=KILL --full --partition=main
        as_root "$FIXTURE" enter "$CLUSTER" head root pkill -KILL -x srun || true
    fi
    return $exit_status
}

as_user1() { run_on_node head user1 "$@" </dev/null; }
as_user2() { run_on_node head user2 "$@" </dev/null; }
as_admin() { run_on_node head root "$@" </dev/null; }

# Prints why a cluster cannot start, or nothing if it can.
get_skip_reason() {
    local program unshare_error
    if [[ ${PMIX_SHM_SANITIZED-} == 1 ]]; then
        echo "Slurm's programs cannot load a sanitized plugin"
        return
    fi
    if [[ ! -e $PMIX_SHM_LIBDIR/pmix_shm.so ]]; then
        echo "the plugin was not built, since configure found no Slurm"
        return
    fi
    for program in slurmctld slurmd srun munged ip setpriv script; do
        if ! PATH=/usr/sbin:/usr/bin:/sbin:/bin command -v "$program" >/dev/null; then
            echo "$program is not installed"
            return
        fi
    done
    if ! unshare_error=$(as_root unshare --pid --fork --mount --net true 2>&1); then
        echo "the cluster needs root or sudo, and namespaces (not a plain chroot): $unshare_error"
    fi
}

# start_cluster [SLURM.CONF LINE]...
start_cluster() {
    export CLUSTER CLUSTER_SKIP_REASON
    CLUSTER_SKIP_REASON=$(get_skip_reason)
    [[ -z $CLUSTER_SKIP_REASON ]] || return 0
    coproc CLUSTER_PIPES { as_root "$FIXTURE" run "$@" 3>&-; }
    read -r CLUSTER <&"${CLUSTER_PIPES[0]}"
    if [[ $(as_admin srun --mpi=list 2>&1) != *pmix* ]]; then
        CLUSTER_SKIP_REASON="this Slurm has no PMIx plugin"
        return
    fi
    as_root "$FIXTURE" copy "$CLUSTER" "$LIB" "$PMIX_SHM_LIBDIR"/*
    as_root "$FIXTURE" copy "$CLUSTER" "$TOP/bin" "$PMIX_SHM_BINDIR"/* \
        "$PMIX_SHM_BUILD"/tests/{integration/{slurm/step-client,mpi/mpi-job},support/pmix-check} \
        "$PMIX_SHM_SOURCE/tests/integration/slurm"/{het-srun,enroot-environment,without-directory}
}

teardown_file() {
    [[ ${CLUSTER_PIPES_PID-} ]] || return 0
    local pid=$CLUSTER_PIPES_PID
    echo >&"${CLUSTER_PIPES[1]}"
    wait "$pid"
}

wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*" || return
        sleep 0.05
    done
}

# write_file PATH LINE...
write_file() {
    printf '%s\n' "${@:2}" | run_on_node head root tee "$1" >/dev/null
}

# configure_plugin [ARGUMENT]...: writes the plugin's line in plugstack.conf.
# shellcheck disable=SC2120 # the tests pass the arguments
configure_plugin() {
    write_file "$TOP/etc/plugstack.conf" "optional $LIB/pmix_shm.so $*"
}

remove_plugin() {
    write_file "$TOP/etc/plugstack.conf"
}

# mount_site_file NODES LINE...: replaces libpmix's pmix-mca-params.conf on the space-separated
# NODES until the test ends.
mount_site_file() {
    local node
    SITE_FILE=$(pmix_info --path sysconfdir | awk '{print $2}')/pmix-mca-params.conf
    write_file site-params "${@:2}"
    for node in $1; do
        run_on_node "$node" root mount --bind site-params "$SITE_FILE"
        SITE_FILE_NODES+=("$node")
    done
}

# select_in_site_file NODE...: the documented configuration without the plugin.
select_in_site_file() {
    mount_site_file "$*" "mca_base_component_path = $LIB/mca;" 'gds = shmem,hash'
}

is_cluster_idle() {
    ! as_admin pgrep --runstates=D,R,S,T -x slurmstepd >/dev/null
}

# slurmstepd writes its summary after srun has returned.
read_node_logs() {
    wait_until is_cluster_idle
    as_admin env -C "$TOP/log" grep -H '' "${NODES[@]}" || true
}

clear_logs() {
    wait_until is_cluster_idle
    as_admin env -C "$TOP/log" truncate -s 0 "${NODES[@]}"
}

setup() {
    [[ -z $CLUSTER_SKIP_REASON ]] || skip "$CLUSTER_SKIP_REASON"
    clear_logs
    as_admin find "$TOP/home" -mindepth 1 -delete
    configure_plugin
}

teardown() {
    [[ -z $CLUSTER_SKIP_REASON ]] || return 0
    local node
    for node in "${SITE_FILE_NODES[@]}"; do run_on_node "$node" root umount --lazy "$SITE_FILE"; done
    as_admin scancel --quiet --signal=KILL --full --partition=main
    read_node_logs | grep -v pmixp_coll | tail -n 30
    run as_admin sinfo --noheader --list-reasons
    assert_output ''
}

# assert_ranks COUNT ACCESS_MODE: the last `run` succeeded, with COUNT ranks in that access mode.
assert_ranks() {
    assert_success
    assert_lines "$1" "ok, mode $2"$'\r?$'
}

# assert_logged COUNT REGEX: COUNT lines of the nodes' logs match. Each has the prefix "NODE:".
assert_logged() {
    local output
    output=$(read_node_logs)
    assert_lines "$@"
}

# assert_summaries COUNT ATTACHED_COUNT [FALLBACK_COUNT]
assert_summaries() {
    assert_logged "$1" "pmix-shm: slurm\.pmix\.[0-9]+\.[0-9]+: attached=$2 fallen_back=${3:-0} "
}

# start_paused_step USER NAME SRUN_OPTION...: starts a step that blocks between two exchanges
# until `resume_step`. Sets $PAUSED_JOB_ID.
start_paused_step() {
    local user=$1 name=$2
    "as_$user" srun --job-name="$name" "${@:3}" step-client pause "$name" >"$BATS_TEST_TMPDIR/$name" 2>&1 3>&- &
    echo $! >"$BATS_TEST_TMPDIR/$name.pid"
    wait_until as_admin test -e "$name.ready"
    PAUSED_JOB_ID=$(as_admin squeue --noheader --name="$name" --format=%A)
}

# resume_step NAME: waits for the step to finish, and sets $output and $status like `run`.
resume_step() {
    local exit_status=0
    as_admin touch "$1.go"
    wait "$(<"$BATS_TEST_TMPDIR/$1.pid")" || exit_status=$?
    run bash -c 'cat "$0"; exit "$1"' "$BATS_TEST_TMPDIR/$1" "$exit_status"
}
