# Shared by the tests of the PMI service. Load it after cluster.bash.
# shellcheck disable=SC2016,SC2034,SC2154 # commands for the tasks' shells; variables shared with bats

# Selects our libpmi2 for a program that was linked with Slurm's.
OWN_LIBRARIES=LD_LIBRARY_PATH=$LIB/pmi

# start_pmi_cluster [SLURM.CONF LINE]...: also installs pmi-job and send-requests.
start_pmi_cluster() {
    local source=$PMIX_SHM_SOURCE/tests/integration/pmi
    start_cluster "$@"
    [[ -z $CLUSTER_SKIP_REASON ]] || return 0
    cc -o "$BATS_FILE_TMPDIR/pmi-job" "$source/job.c" -lpmi2
    as_root "$FIXTURE" copy "$CLUSTER" "$TOP/bin" "$BATS_FILE_TMPDIR/pmi-job" "$source/send-requests"
}

# run_step [VARIABLE=VALUE]... srun OPTION... -- COMMAND...: like `run`, with empty logs. $output has
# srun's output, then that of each rank in turn, which goes through a file so that it stays whole.
run_step() {
    local launcher=()
    while [[ $1 != -- ]]; do
        launcher+=("$1")
        shift
    done
    clear_logs
    run as_user1 sh -c 'env "$@"; status=$?; cat output.* && rm output.*; exit $status' - "${launcher[@]}" \
        sh -c 'exec "$@" >"output.$SLURM_PROCID" 2>&1' - "${@:2}"
}

# assert_world SIZE: the last step succeeded, and printed only one line for each rank.
assert_world() {
    assert_success
    assert_output "$(seq --format="rank %g of $1" 0 $(($1 - 1)))"
}

# assert_pmi_mode wire|attached NODE_COUNT RANKS_PER_NODE: each node served its ranks in that mode.
assert_pmi_mode() {
    local counters="pmi_attached=0 pmi_wire=$3 pmi_wire_gets=[0-9]+"
    [[ $1 == wire ]] || counters="pmi_attached=$3 pmi_wire=0 pmi_wire_gets=0"
    assert_logged "$2" " $counters pmi_pairs=[1-9][0-9]* pmi_bytes=[1-9][0-9]* pmi_barriers=[1-9]"
}
