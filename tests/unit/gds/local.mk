HARNESS_CFLAGS = $(HOST_CFLAGS) $(PMIX_PRIVATE_CFLAGS) $(HWLOC_CFLAGS) $(EVENT_CFLAGS)
HARNESS_WRAPS = -Wl,--wrap=pshm_log_warning
HARNESS_LIBS = tests/unit/gds/libharness.la gds/libmodule.la $(HOST_LIBS)

check_LTLIBRARIES += tests/unit/gds/libharness.la
tests_unit_gds_libharness_la_CFLAGS = $(HARNESS_CFLAGS)
tests_unit_gds_libharness_la_SOURCES = tests/unit/gds/harness.c tests/unit/gds/harness.h \
    $(verifier_sources)

check_PROGRAMS += tests/unit/gds/module
TESTS += tests/unit/gds/module
tests_unit_gds_module_CFLAGS = $(HARNESS_CFLAGS) $(CMOCKA_CFLAGS)
tests_unit_gds_module_LDFLAGS = $(HARNESS_WRAPS)
tests_unit_gds_module_LDADD = gds/libclient.la $(HARNESS_LIBS) $(CMOCKA_LIBS)
tests_unit_gds_module_SOURCES = \
    tests/unit/gds/main.c tests/unit/gds/groups.h \
    tests/unit/gds/client/fetch.c \
    tests/unit/gds/common/parameters.c \
    tests/unit/gds/server/limits.c \
    tests/unit/gds/server/registration.c \
    tests/unit/gds/server/store.c \
    tests/unit/gds/value/codec.c
