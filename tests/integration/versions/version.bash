# For tests that depend on the version of libpmix. Load it after common.bash.

# need_pmix VERSION REASON: skips the test on an earlier libpmix.
need_pmix() {
    printf '%s\n' "$1" "$PMIX_SHM_PMIX_VERSION" | sort --version-sort --check=quiet || skip "$2"
}
