# Compares two outputs of pmix-changes or pmix-updates: hash's, then pmix-shm's. Each result of
# pmix-shm must be the same version as hash's, or a later one. Prints each mismatch.

$5 != "sees" { next }
{ query = $1 " " $2 " rank " $4 }
FNR == NR { expected_lines[query] = $0; expected_count++; next }

{
    actual_count++
    if (split(expected_lines[query], expected_fields) != NF)
        report_mismatch()
    for (i = 6; i <= NF; i++)
        if ($i != expected_fields[i] && !is_later($i, expected_fields[i]) && !hash_lost_own_value(i - 6))
            report_mismatch()
}

END {
    if (expected_count == 0 || actual_count != expected_count)
        print "hash has " expected_count + 0 " results, pmix-shm has " actual_count + 0
    exit failed || expected_count == 0 || actual_count != expected_count
}

function is_later(actual, expected) {
    return actual != "-" && expected != "-" && actual + 0 > expected + 0
}

# hash applies a rank's own deletion again when the fence returns it, and so removes the value
# that the rank has put since.
function hash_lost_own_value(owner) {
    return $1 == "deleted-then-put" && owner == $4 && $(6 + owner) == 3
}

function report_mismatch() {
    print "hash: " expected_lines[query] "\npmix-shm: " $0
    failed = 1
}
