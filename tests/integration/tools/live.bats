#!/usr/bin/env bats
# The inspector on real jobs, and on the snapshot of one that every release must open.
# shellcheck disable=SC2016 # inner shells expand

load ../../support/common
load ../../support/host
load inspect

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# run_during_job SCRIPT: rank 0 runs SCRIPT. The first node uses shmem, the second hash.
run_during_job() {
    need_isolation
    run isolated pmix-host --nodes 2 --ppn 3 --store shmem,hash --mode attached,refused,attached \
        sample-rank bash -ec "$1"
    assert_modes 2 4
}

# assert_samples FILE: the snapshot contains what sample-rank puts, for a rank of the second node.
assert_samples() {
    run -0 inspect dump --file "$1" --ranks 4 --key 's.*' --json
    assert_equal "$(sed -n 's/.*"key":"s\.\([^"]*\)".*"type":"\([^"]*\)","size":[0-9]*,"value":\(.*\)},\?$/\1 \2 \3/p' \
        <<<"$output" | sort)" "$(
        cat <<'EOF'
bool bool true
bytes byte_object "0001ff"
double double -1.5
envar envar {"name":"PATH","value":"/bin","separator":":"}
float float 0.25
infinite double "inf"
infos data_array null
int32 int32 -104
int8 int8 -8
integers data_array [-9223372036854775808,-1,200]
proc proc {"namespace":"other","rank":300}
string string "grün"
strings data_array ["a",""]
timeval timeval {"seconds":1700000000,"microseconds":5}
uint64 uint64 18446744073709551615
EOF
    )"
}

@test "show and dump report each access mode and value type, and the job completes" {
    run_during_job 'inspect show --json >show; inspect map --json >map
        inspect verify; inspect save copy'
    output=$(<show)
    assert_json '[.ranks, .nodes, .attached, .fallen_back, .fences, .user, .libpmix]' \
        "[6,2,2,1,1,\"root\",\"$PMIX_SHM_PMIX_VERSION\"]"
    assert_json '[.local_ranks[] | [.ranks, .path, .reason != null]]' \
        '[["0,2","attached",false],["1","no_door",true]]'
    output=$(<map)
    assert_json '.map' '[{"hosts":"node[0-1]","nodes":2,"per_node":3,"shift":3,"ranks":"0-2"}]'
    assert_samples copy
    # The samples are in the bfrops format v3, which starts with a big-endian count of 1.
    for key in s.envar s.integers s.proc s.strings s.timeval; do
        assert_equal "$(inspect get --file copy 4 "$key" --raw | od -An -N4 -tx1)" " 00 00 00 01"
    done
}

@test "scopes are distinct, long values are truncated, and raw bytes are exact" {
    run_during_job 'inspect save copy'
    run -0 inspect get --file copy 0 scoped --json
    assert_json '[.values[] | [.scope, .value]] | sort' \
        '[["local","local value"],["remote","remote value"]]'
    run -0 inspect get --file copy 0 scoped --scope remote --raw
    assert_output "remote value"
    run -0 inspect dump --file copy --ranks 0 --key endpoint
    assert_output --regexp 'global +byte_object +100 +[0-9a-f]{64}\.\.\.$'
    run -0 inspect dump --file copy --ranks 0 --key endpoint --full
    assert_output --partial "$(inspect get --file copy 0 endpoint --raw | od -An -v -tx1 | tr -d ' \n')"
    assert_equal "$(inspect get --file copy 0 s.bytes --raw | od -An -tx1)" " 00 01 ff"
}

@test "control characters in keys and values are escaped in text and JSON" {
    run_during_job 'inspect save copy'
    for command in show dump "show --json" "dump --json"; do
        # shellcheck disable=SC2086 # a command and its option
        inspect $command --file copy >text
        grep -q escape text
        run -1 grep -avx '[[:print:]]*' text
    done
    run -0 inspect dump --file copy --ranks 0 --key 'escape*'
    assert_line --regexp 'escape\\x1b\[2J .*\\x1b]0;x\\x07\\x0a"\\+(x5c\\)?xff\\xc2\\x9b$'
    run -0 inspect dump --file copy --ranks 0 --key 'escape*' --json
    assert_json '.values[0] | [.key, .value] == ["escape\u001b[2J", "\u001b]0;x\u0007\n\"\\\ufffd\u009b"]' true
}

@test "an unauthorized user can neither list nor read the job" {
    [[ $EUID -eq 0 ]] || skip "only root can become another user"
    # The descriptor lets that user run the program, wherever it was built.
    run_during_job 'exec 9<"$(command -v pmix-shm-inspect)"
        inspect_as_nobody() {
            setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@" 2>&1
        }
        inspect_as_nobody list --json >list
        inspect_as_nobody dump "$PMIX_NAMESPACE" >dump || echo $? >>dump'
    output=$(<list)
    assert_json .jobs '[]'
    assert_equal "$(<dump)" $'9: job1: the job belongs to another user\n3'
}

@test "the snapshot that the first release wrote still opens" {
    local fixture=$PMIX_SHM_SOURCE/tests/integration/tools/format-1.pshm
    run -0 inspect verify --file "$fixture"
    run -0 inspect show --file "$fixture" --json
    assert_json '[.namespace, .ranks, .nodes, .attached, .fallen_back, .format, .saved_on]' \
        '["job1",6,2,2,1,1,"node0"]'
    assert_samples "$fixture"
}
