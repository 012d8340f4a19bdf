# Shared by every bats file. To run one by hand, after `make check TESTS=`:
#
#     PMIX_SHM_BUILD=BUILD_DIRECTORY bats tests/AREA/FILE.bats

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

: "${PMIX_SHM_BUILD:?must name the build directory}"
set -a
# Sets PMIX_SHM_BINDIR, PMIX_SHM_LIBDIR and PMIX_SHM_PMIX_VERSION.
# shellcheck source=/dev/null
. "$PMIX_SHM_BUILD/stage/paths"
PMIX_SHM_SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export PMIX_SHM_SOURCE
PATH=$PMIX_SHM_BINDIR:$PATH
set +a
