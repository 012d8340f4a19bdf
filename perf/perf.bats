#!/usr/bin/env bats
# The benchmark works and reports correct metrics. Its targets are not tested here.

load ../tests/support/common
load ../tests/support/host

setup() {
    PATH=$PMIX_SHM_SOURCE/perf:$PATH
    csv=$BATS_TEST_TMPDIR/results.csv
}

# get_csv_field BACKEND COLUMN: from the backend's last row.
get_csv_field() {
    awk -F, -v backend="$1" -v name="$2" '
        NR == 1 { while ($++column != name && column <= NF) continue }
        $3 == backend { value = $column }
        END { print value }' "$csv"
}

@test "synthetic fence blobs equal real servers' blobs, byte for byte" {
    # One rank per node makes no key list; 6,300 bytes are enough to be compressed.
    for backend in default hash; do
        for parameters in '1 8 1' '3 512 1' '3 6300 1' '2 3200 200'; do
            read -r ppn bytes keys <<<"$parameters"
            run pmix-host --store $backend --ppn "$ppn" --map cyclic --save-fences "$TMPDIR" \
                "$PMIX_SHM_BUILD/perf/test-blob" "$TMPDIR" "$bytes" "$keys"
            assert_success
            assert_lines 4 'bytes are equal$'
        done
    done
}

@test "one run compares every backend, in a table and as CSV" {
    run -0 bench --nodes 40 --ppn 4 --bytes 8192 --peers all --fences 2 --csv "$csv" \
        --stores default,hash,shmem,direct-off,fast,fallback,absent,floor
    for backend in default hash shmem direct-off fast fallback absent floor; do
        assert_equal "$(get_csv_field $backend status)" ok
        assert_lines 2 "^$backend +[0-9]"
    done
    assert_equal "$(get_csv_field default speedup)" 1.0000
    assert_equal "$(get_csv_field shmem socket_gets) $(get_csv_field fast socket_gets)" '0 0'
    assert_equal "$(get_csv_field shmem refence_bytes)" 0
    assert [ "$(get_csv_field fallback socket_gets)" -gt 0 ]
    assert [ "$(get_csv_field absent socket_gets)" -gt 0 ]
    # The payload is 1.25 MiB.
    assert_regex "$(get_csv_field shmem shared_mib)" '^[1-5]\.'
}

@test "MPI ranks run as one node of the job, and are compared with a one-node job" {
    [[ -z ${PMIX_SHM_SANITIZED-} ]] || skip "MPI ranks cannot load a sanitized component"
    run -0 bench-mpi debian --nodes 2 --ppn 2 --repeats 2 --stores default,shmem,absent --timeout 60 --csv "$csv"
    for backend in default shmem absent; do
        assert_equal "$(get_csv_field $backend status) $(get_csv_field $backend runs)" 'ok 2'
        assert_regex "$(get_csv_field $backend growth_mib)" '^-?[0-9]+\.'
    done
    assert_equal "$(get_csv_field shmem get) $(get_csv_field shmem topology)" 'mpi none'
    assert_equal "$(get_csv_field shmem socket_gets)" 0
    assert_regex "$(get_csv_field shmem time_ratio)" '^[0-9]+\.[0-9]*[0-9]$'
}

@test "an MPI run fails if the access mode or the world size is not the expected one" {
    local wrapper=$BATS_TEST_TMPDIR/wrapper program=$PMIX_SHM_BUILD/perf/pmix-bench-mpi-rank
    install /dev/stdin "$wrapper" <<EOF
#!/bin/sh
PMIX_MCA_gds=hash exec "$program" "\$@"
EOF
    run -1 bench --mpi "$wrapper" --nodes 2 --ppn 2 --stores shmem --timeout 60
    assert_output --partial 'not all 2 ranks have the expected access mode'

    # Without the server's variables, the rank is a singleton.
    install /dev/stdin "$wrapper" <<EOF
#!/bin/sh
exec env -i PATH="\$PATH" HOME="\$TMPDIR" TMPDIR="\$TMPDIR" \\
    OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self "$program" "\$@"
EOF
    run -1 bench --mpi "$wrapper" --nodes 2 --ppn 1 --stores shmem --timeout 60
    assert_output --partial 'MPI_COMM_WORLD has size 1, expected 2'
}

@test "every kind of get runs, on every map" {
    for kind in 'jobmap irregular' 'miss block' 'nb cyclic' 'direct irregular'; do
        run -0 bench --nodes 5 --ppn 3 --keys 3 --peers 7 --get "${kind% *}" --map "${kind#* }" \
            --topology none --no-growth --stores shmem,fast,fallback,floor --csv "$csv"
        assert_regex "$(get_csv_field shmem ns_per_get)" '^[1-9]'
    done
    assert [ "$(get_csv_field shmem socket_gets)" -gt 0 ]
}

@test "a run that times out or cannot load the component is reported, and leaves no files" {
    run -1 bench --nodes 2 --ppn 2 --passes 2000000000 --timeout 1 --stores shmem --csv "$csv"
    assert_line --regexp '^shmem +timed-out'
    assert_equal "$(get_csv_field shmem status),$(get_csv_field shmem total_s)" timed-out,

    PMIX_SHM_LIBDIR=$TMPDIR run -1 bench --nodes 2 --ppn 2 --stores shmem
    assert_line --regexp '^shmem +(failed|crashed)'
    run -1 compgen -G "$TMPDIR/pmix-host.*"
}

@test "the error for an invalid option value names the option" {
    run -2 bench --nodes 0
    assert_output --partial "--nodes takes a number from 1"
    run -2 bench --stores shmem,nothing
    assert_output --partial "--stores does not take 'nothing'"
    run -2 bench --mpi true --peers all
    assert_output --partial "--peers cannot be combined with --mpi"
    PMIX_SHM_MPI_ROOT='' run -2 bench-mpi ompi5
    assert_output --partial "PMIX_SHM_MPI_ROOT must name a directory that contains ompi5"
}

@test "check-targets distinguishes targets that are met, missed and not run" {
    cat >"$csv" <<'EOF'
label,pmix,store,status,speedup,fence_s
mpi-debian,5.0.7a1,shmem,ok,3.6,
all-peers,5.0.7a1,shmem,ok,299,
few-peers,5.0.7a1,default,ok,1,0.4
few-peers,5.0.7a1,shmem,ok,3.5,0.1
no-topology,5.0.7a1,shmem,crashed,,
EOF
    run -1 check-targets "$csv"
    assert_line --regexp 'met +3.600 >= 3.5 +MPI_Init, Debian'
    assert_line --regexp 'MISSED +299.000 >= 300 +All peers'
    assert_line --regexp 'met +0.250 <= 0.5 +A fence'
    assert_line --regexp 'MISSED +- >= 4 +26 peers, host shares no topology'
    assert_line --regexp '^3 met, 2 missed, [0-9]+ not run$'
}

@test "commands are timed round-robin, and a failure stops the timing" {
    echo "echo \$1 >>$BATS_TEST_TMPDIR/order" >"$BATS_TEST_TMPDIR/append"
    run -0 time-commands 2 one "sh $BATS_TEST_TMPDIR/append a" two "sh $BATS_TEST_TMPDIR/append b"
    assert_lines 2 '^(one|two) [0-9]+\.[0-9]{4}$'
    assert_equal "$(paste -s -d ' ' "$BATS_TEST_TMPDIR/order")" 'a b b a a b'

    run -1 time-commands 2 good true bad false
    assert_output 'perf/time-commands: failed: false'
}
