#!/usr/bin/env bats
# The inspector on the PMI pairs of mock-job's synthetic jobs.
# shellcheck disable=SC2016,SC2034 # inner shells expand; update_checksum reads SIZE

load ../../support/common
load inspect

setup() {
    need_isolation
    cd "$BATS_TEST_TMPDIR" || return
}

# run_with_pairs COUNT STATE SCRIPT
run_with_pairs() {
    isolated mock-job --pairs "$1" job 4 2 2 "$2" bash -ec "$3"
}

@test "list and show count the pairs, and account for their bytes" {
    run -0 run_with_pairs 10 idle "inspect list --json"
    assert_json '.jobs[] | [.pmi_pairs, .pmi_bytes]' '[15,1189]'
    run -0 run_with_pairs 10 idle "inspect show --json"
    assert_json '[.pmi_pairs, .pmi_attached, .pmi_wire, .pmi_wire_gets, .pmi_barriers]' '[15,3,1,7,2]'
    assert_json '[.sections[] | select(.section | startswith("pmi")) | .bytes]' '[328,1368]'
    assert_json '([.sections[].bytes] | add) == .bytes' true
    run -0 inspect show --json --file "$PMIX_SHM_SOURCE/tests/integration/tools/format-1.pshm"
    assert_json '[.pmi_pairs, .pmi_bytes, .pmi_attached]' '[0,0,0]'
}

@test "get reads a pair by key, and dump filters the pairs" {
    run_with_pairs 100 idle "inspect save copy"
    run -0 inspect get --file copy pmi key-42 --json
    assert_json .values \
        '[{"rank":"pmi","key":"key-42","scope":"global","type":"string","size":9,"value":"value-42"}]'
    run -0 inspect get --file copy ' PMI,0' tick --json
    assert_json '[.values[] | [.rank, .value]]' '[["pmi","0"],[0,"1"]]'
    assert_equal "$(inspect get --file copy pmi long --raw | wc -c)" 1024
    assert_equal "$(inspect get --file copy pmi empty --raw | wc -c)" 0
    run -1 inspect get --file copy pmi key-100
    assert_output "pmix-shm-inspect: the segment has no value of 'key-100' for pmi"
    run -1 isolated mock-job job 4 2 2 idle pmix-shm-inspect get pmi key-0

    run -0 inspect dump --file copy --key 'key-*' --json
    assert_json '[.values[] | [.key, .value]] | sort == ([range(100) | ["key-\(.)", "value-\(.)"]] | sort)' true
    run -0 inspect dump --file copy --ranks pmi --key long
    assert_output --regexp 'pmi +long +global +string +1025 +x{64}\.\.\.$'
    run -0 inspect dump --file copy --ranks pmi --scope internal --json
    assert_json .values '[]'
}

@test "control characters in pairs are escaped in text and JSON" {
    run_with_pairs 1 idle "inspect dump >text; inspect dump --json --key 'escape*' >json"
    run -1 grep -avx '[[:print:]]*' text json
    grep -F 'escape\x1b[2J' text
    output=$(<json)
    assert_json '[.values[] | .key, .value] == ["escape\u001b[2J", "a=b; \u001b]0;x\u0007\n\"\ufffd\u009b"]' true
}

@test "dump streams the pairs in bounded memory" {
    [[ -z ${PMIX_SHM_SANITIZED-} ]] || skip "ASan cannot run under ulimit -d"
    run -0 run_with_pairs 200000 idle 'ulimit -d 4096; inspect dump --ranks pmi | wc -l'
    assert_output 200006
}

@test "verify names the offset of each corrupt pair of a live job" {
    run -1 run_with_pairs 4 corrupt 'echo "$PAIR_OFFSETS" >pair_offsets; inspect verify --json'
    local offsets faults
    read -ra offsets <pair_offsets
    assert_json '.faults | length' 4
    faults=$(jq -r '.faults[] | "\(.offset) \(.fault)"' <<<"$output")
    output=$faults
    assert_output --partial "$((offsets[0] + 4)) pmi pair: the value's length is out of range"
    assert_output --partial "${offsets[1]} pmi pair: the value's first NUL is not at its length"
    assert_output --partial "does not return the pair at offset ${offsets[2]}"
    assert_output --partial "offset ${offsets[3]} is not a pair with a valid key"
    local command
    for command in dump "get pmi key-0"; do
        run -4 run_with_pairs 4 corrupt "inspect $command"
        assert_output --partial "damaged: the values of the PMI pairs cannot be read"
    done
    run -0 run_with_pairs 4 corrupt "inspect save copy"
    assert_output --partial "the segment is corrupt"
}

@test "verify names the offset of each error in the index and its totals" {
    run_with_pairs 10 idle "inspect save copy"
    cp copy original
    SIZE=$(stat -c %s copy)
    local field=$(($(read_integer 72) + 32 * 6 + 16)) block index bucket offset number message
    block=$(read_integer "$field")
    index=$(read_integer "$block")
    for ((bucket = index + 8; $(read_integer "$bucket" 4) == 0; bucket += 8)); do :; done
    while read -r offset number message; do
        cp original copy
        write_integer "$offset" 8 "$number"
        update_checksum
        run -1 inspect verify --file copy --json
        assert_json '.faults[0] | "\(.offset) \(.fault)"' "\"$offset $message\""
        run inspect dump --file copy
        assert_regex "$status" '^[04]$'
        run -0 inspect save --file copy again
        assert_output --partial "the segment is corrupt"
    done <<EOF
$field $SIZE the job: the PMI pairs' offset $SIZE is out of range
$block 12 pmi index: offset 12 is out of range
$index 24 pmi index: capacity 24 is out of range or not a power of two
$index 1048576 pmi index: capacity 1048576 is out of range or not a power of two
$bucket 8 pmi index: the bucket's offset 8 is not a pair with a valid key
$((block + 16)) 14 pmi index: count is 14, but it has 15 pairs
$((block + 24)) 5 pmi index: bytes is 5, but its pairs have 1189
EOF
}

@test "a snapshot has the same pairs as the live job" {
    run -0 run_with_pairs 5000 idle 'inspect save copy
        for command in "dump --full" verify; do
            diff <(inspect $command) <(inspect $command --file copy)
        done
        inspect save --file copy again
        cmp copy again'
}

@test "pairs that are being written verify, and their snapshots are consistent" {
    run -0 run_with_pairs 10 busy 'for i in {1..20}; do
        inspect verify
        inspect dump --ranks pmi >/dev/null
        inspect save copy
        inspect verify --file copy
        inspect dump --file copy --ranks pmi --key "t?ck" --json >>values
    done'
    assert_equal "$(jq -sc '[.[].values | sort_by(.key) | map(.value | tonumber)] |
        [length, all(.[0] - .[1] | . == 0 or . == 1), .[0][0] < .[-1][0]]' values)" '[20,true,true]'
}
