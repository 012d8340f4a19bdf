# They link no libtool library, so that they load the staged ones through LD_LIBRARY_PATH.
check_PROGRAMS += tests/integration/pmi_libraries/pmi1-check
tests_integration_pmi_libraries_pmi1_check_SOURCES = tests/integration/pmi_libraries/pmi1_check.c \
    tests/integration/pmi_libraries/check.h
tests_integration_pmi_libraries_pmi1_check_LDADD = pmi/.libs/libpmi.so
tests_integration_pmi_libraries_pmi1_check_DEPENDENCIES = pmi/libpmi.la

check_PROGRAMS += tests/integration/pmi_libraries/pmi2-check
tests_integration_pmi_libraries_pmi2_check_SOURCES = tests/integration/pmi_libraries/pmi2_check.c \
    tests/integration/pmi_libraries/check.h
tests_integration_pmi_libraries_pmi2_check_LDADD = pmi/.libs/libpmi2.so
tests_integration_pmi_libraries_pmi2_check_DEPENDENCIES = pmi/libpmi2.la

check_PROGRAMS += tests/integration/pmi_libraries/pmi-task
tests_integration_pmi_libraries_pmi_task_SOURCES = tests/integration/pmi_libraries/task.c \
    tools/common/pmi_task.c
tests_integration_pmi_libraries_pmi_task_CPPFLAGS = $(AM_CPPFLAGS)
tests_integration_pmi_libraries_pmi_task_LDADD = tools/libcommon.la shmem/libreader.la

check_PROGRAMS += tests/integration/pmi_libraries/clique-check
tests_integration_pmi_libraries_clique_check_SOURCES = \
    tests/integration/pmi_libraries/clique_check.c pmi/client/clique.c
tests_integration_pmi_libraries_clique_check_CPPFLAGS = $(AM_CPPFLAGS)

EXTRA_DIST += tests/integration/pmi_libraries/libraries.bats \
    tests/integration/pmi_libraries/replace_descriptor.py
TESTS += tests/integration/pmi_libraries/libraries.bats
