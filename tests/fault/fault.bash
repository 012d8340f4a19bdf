# Helpers for the bats files of this directory. Load it after ../support/common.
# shellcheck disable=SC2154 # bats sets $output and $lines

load ../support/host

PATH=$PMIX_SHM_BUILD/tests/fault:$PMIX_SHM_SOURCE/tests/fault:$PATH

# `make check-heavy` sets PMIX_SHM_HEAVY=1.
is_heavy() {
    [[ ${PMIX_SHM_HEAVY:-} == 1 ]]
}

# select_scale QUICK HEAVY: prints HEAVY in a heavy run, and QUICK otherwise.
select_scale() {
    if is_heavy; then echo "$2"; else echo "$1"; fi
}

# Prints a measurement as a TAP comment.
print_metric() {
    echo "# $*" >&3
}

skip_if_sanitized() {
    [[ ${PMIX_SHM_SANITIZED:-} != 1 ]] || skip "$1"
}

# get_counter NODE NAME: prints counter NAME of NODE's server from the last pmix-host run.
get_counter() {
    sed -n "s/^$1: job1:.* $2=\([0-9]*\).*/\1/p" <<<"$output"
}

assert_no_server_failure() {
    refute_output --regexp 'the server of node[0-9]+ ended|timed out|Sanitizer|runtime error'
}

# run_with_private_tmp SIZE COMMAND...: /tmp and /dev/shm are each a new tmpfs of SIZE.
run_with_private_tmp() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --map-root-user --mount bash -ec 'for directory in /tmp /dev/shm; do
        mount -t tmpfs -o "size=$0" none $directory; done; TMPDIR=/tmp exec "$@"' "$@"
}

require_private_tmp() {
    [[ $PMIX_SHM_BUILD != /tmp/* ]] || skip 'a private /tmp would hide the build directory'
    run_with_private_tmp 4k true || skip 'this user cannot create a mount namespace'
}

# For pmix-bench, whose last line ends with the number of socket gets.
assert_no_socket_gets() {
    assert_regex "${lines[-1]}" '^shmem .* 0$'
}
