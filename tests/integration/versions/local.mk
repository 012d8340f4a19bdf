check_PROGRAMS += tests/integration/versions/pmix-changes
tests_integration_versions_pmix_changes_CFLAGS = $(HOST_CFLAGS)
tests_integration_versions_pmix_changes_LDADD = $(HOST_LIBS)
tests_integration_versions_pmix_changes_SOURCES = tests/integration/versions/changes.c

check_PROGRAMS += tests/integration/versions/pmix-updates
tests_integration_versions_pmix_updates_CFLAGS = $(HOST_CFLAGS)
tests_integration_versions_pmix_updates_LDADD = $(HOST_LIBS)
tests_integration_versions_pmix_updates_SOURCES = tests/integration/versions/updates.c

if HAVE_STATIC_PMIX
check_PROGRAMS += tests/integration/versions/pmix-check-static tests/integration/versions/pmix-host-static
endif
tests_integration_versions_pmix_check_static_CFLAGS = $(HOST_CFLAGS)
tests_integration_versions_pmix_check_static_LDADD = tests/support/libhost.la $(PMIX_STATIC_LIBS)
tests_integration_versions_pmix_check_static_SOURCES = tests/support/check.c
tests_integration_versions_pmix_host_static_CFLAGS = $(tests_support_pmix_host_CFLAGS)
tests_integration_versions_pmix_host_static_LDADD = tests/support/libhost.la $(PMIX_STATIC_LIBS) $(EVENT_LIBS)
tests_integration_versions_pmix_host_static_SOURCES = $(tests_support_pmix_host_SOURCES)

check_LTLIBRARIES += tests/integration/versions/missing_functions.la
tests_integration_versions_missing_functions_la_LDFLAGS = $(AS_PLUGIN) -rpath $(abs_builddir)

versions_tests = tests/integration/versions/changes.bats tests/integration/versions/clients.bats \
    tests/integration/versions/conda.bats \
    tests/integration/versions/configure.bats tests/integration/versions/loading.bats tests/integration/versions/mixed.bats
TESTS += $(versions_tests)
EXTRA_DIST += $(versions_tests) tests/integration/versions/compare-results.awk tests/integration/versions/version.bash

