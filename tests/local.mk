# Tests and the benchmark use the product as it is installed: `make stage` installs it under
# stage/ in the build directory, and tests/support/common.bash finds it there.
STAGE = $(abs_builddir)/stage

.PHONY: stage test-tools
stage: all-am
	$(AM_V_GEN)$(MAKE) -s $(AM_MAKEFLAGS) install-exec DESTDIR=$(STAGE) >/dev/null 2>stage.log || \
	    { cat stage.log >&2; exit 1; }
	@$(MKDIR_P) $(STAGE)
	@printf "PMIX_SHM_%s='%s'\n" BINDIR '$(STAGE)$(bindir)' LIBDIR '$(STAGE)$(pkglibdir)' \
	    PMIX_VERSION '$(PMIX_VERSION)' >$(STAGE)/paths

test-tools:
	@test -z '$(MISSING_FOR_TESTS)' || \
	    { echo 'The tests need:$(MISSING_FOR_TESTS). Run tools/setup deps, then configure.' >&2; exit 1; }

check_DATA = test-tools stage
CLEANFILES += stage.log

clean-local:
	rm -rf $(STAGE)

TEST_EXTENSIONS = .bats
BATS_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
# Timeout for each file; 0 disables it. The per-test timer of bats 1.11 can keep running after a skip.
TEST_SECONDS = 900
BATS_LOG_COMPILER = timeout $(TEST_SECONDS) $(BATS) --tap
AM_TESTS_ENVIRONMENT = export PMIX_SHM_BUILD='$(abs_builddir)';

EXTRA_DIST += tests/support/common.bash

include tests/support/local.mk
include tests/unit/shmem/local.mk
include tests/unit/pmi/local.mk
include tests/unit/tools/local.mk
include tests/conformance/local.mk
include tests/fault/local.mk
include tests/unit/gds/local.mk
include tests/unit/gds/rebind/local.mk
include tests/fuzz/local.mk
include tests/integration/host/local.mk
include tests/integration/mpi/local.mk
include tests/integration/numa/local.mk
include tests/integration/pmi/local.mk
include tests/integration/pmi_libraries/local.mk
include tests/integration/slurm/local.mk
include tests/integration/tools/local.mk
include tests/integration/versions/local.mk
