FAULT_LIBS = tests/fault/libfault.la shmem/libshmem.la $(HOST_LIBS)

check_LTLIBRARIES += tests/fault/libfault.la
tests_fault_libfault_la_SOURCES = tests/fault/process.c tests/fault/process.h
tests_fault_libfault_la_CFLAGS = $(HOST_CFLAGS)

check_LTLIBRARIES += tests/fault/fail_call.la
tests_fault_fail_call_la_SOURCES = tests/fault/fail_call.c
tests_fault_fail_call_la_LDFLAGS = $(AS_PLUGIN) -rpath /nonexistent

check_PROGRAMS += tests/fault/pmix-exchange
tests_fault_pmix_exchange_SOURCES = tests/fault/exchange.c
tests_fault_pmix_exchange_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_exchange_LDADD = $(FAULT_LIBS)

check_PROGRAMS += tests/fault/pmix-churn
tests_fault_pmix_churn_SOURCES = tests/fault/churn.c
tests_fault_pmix_churn_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_churn_LDADD = $(FAULT_LIBS)

check_PROGRAMS += tests/fault/pmix-sizes
tests_fault_pmix_sizes_SOURCES = tests/fault/sizes.c
tests_fault_pmix_sizes_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_sizes_LDADD = $(FAULT_LIBS)

check_PROGRAMS += tests/fault/attach-client
tests_fault_attach_client_SOURCES = tests/fault/attach_client.c
tests_fault_attach_client_CFLAGS = $(HOST_CFLAGS)
tests_fault_attach_client_LDADD = $(FAULT_LIBS)

check_PROGRAMS += tests/fault/mock-server
tests_fault_mock_server_SOURCES = tests/fault/mock_server.c
tests_fault_mock_server_CFLAGS = $(HOST_CFLAGS)
tests_fault_mock_server_LDADD = $(FAULT_LIBS)

check_PROGRAMS += tests/fault/deny-syscall
tests_fault_deny_syscall_SOURCES = tests/fault/deny_syscall.c
tests_fault_deny_syscall_CFLAGS = $(HOST_CFLAGS)
tests_fault_deny_syscall_LDADD = $(FAULT_LIBS)

# An application built with AddressSanitizer, with an uninstrumented component.
check_PROGRAMS += tests/fault/pmix-exchange-asan
tests_fault_pmix_exchange_asan_SOURCES = tests/fault/exchange.c
tests_fault_pmix_exchange_asan_CFLAGS = $(HOST_CFLAGS) -fsanitize=address
tests_fault_pmix_exchange_asan_LDADD = $(HOST_LIBS)

single_server_sources = tests/fault/single_server.c tests/fault/single_server.h
kill_in_init_sources = tests/fault/kill_in_init.c tests/fault/kill_in_init.h

check_PROGRAMS += tests/fault/rejected-client
tests_fault_rejected_client_CFLAGS = $(HOST_CFLAGS)
tests_fault_rejected_client_LDADD = $(HOST_LIBS)
tests_fault_rejected_client_SOURCES = tests/fault/rejected_client.c \
    $(single_server_sources) $(kill_in_init_sources)

check_PROGRAMS += tests/fault/undefined-rank
tests_fault_undefined_rank_CFLAGS = $(HOST_CFLAGS)
tests_fault_undefined_rank_LDADD = $(HOST_LIBS)
tests_fault_undefined_rank_SOURCES = tests/fault/undefined_rank.c $(single_server_sources)

check_PROGRAMS += tests/fault/fence-status
tests_fault_fence_status_CPPFLAGS = $(GDS_CPPFLAGS) $(PMIX_PRIVATE_CFLAGS)
tests_fault_fence_status_CFLAGS = $(HOST_CFLAGS)
tests_fault_fence_status_LDADD = $(HOST_LIBS)
tests_fault_fence_status_SOURCES = tests/fault/fence_status.c $(single_server_sources)

single_server_tests = tests/fault/fence_status.bats \
    tests/fault/rejected_client.bats tests/fault/undefined_rank.bats
TESTS += $(single_server_tests)
EXTRA_DIST += $(single_server_tests)

check_PROGRAMS += tests/fault/pmix-threads tests/fault/pmix-long-lived
tests_fault_pmix_threads_SOURCES = tests/fault/threads.c
tests_fault_pmix_threads_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_threads_LDADD = $(HOST_LIBS)
tests_fault_pmix_long_lived_SOURCES = tests/fault/long_lived.c $(single_server_sources)
tests_fault_pmix_long_lived_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_long_lived_LDADD = $(HOST_LIBS)
EXTRA_DIST += tests/fault/long_lived.bats
TESTS += tests/fault/long_lived.bats

direct_get_sources = tests/fault/direct_get.c tests/fault/direct_get.h

check_PROGRAMS += tests/fault/pmix-direct-get
tests_fault_pmix_direct_get_SOURCES = $(direct_get_sources)
tests_fault_pmix_direct_get_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_direct_get_LDFLAGS = -Wl,-z,lazy
tests_fault_pmix_direct_get_LDADD = $(HOST_LIBS)

check_PROGRAMS += tests/fault/pmix-direct-get-relro
tests_fault_pmix_direct_get_relro_SOURCES = $(direct_get_sources)
tests_fault_pmix_direct_get_relro_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_direct_get_relro_LDFLAGS = -Wl,-z,relro,-z,now
tests_fault_pmix_direct_get_relro_LDADD = $(HOST_LIBS)

check_PROGRAMS += tests/fault/pmix-direct-get-no-plt
tests_fault_pmix_direct_get_no_plt_SOURCES = $(direct_get_sources)
tests_fault_pmix_direct_get_no_plt_CFLAGS = $(HOST_CFLAGS) -fno-plt
tests_fault_pmix_direct_get_no_plt_LDADD = $(HOST_LIBS)

check_PROGRAMS += tests/fault/pmix-direct-get-asan
tests_fault_pmix_direct_get_asan_SOURCES = $(direct_get_sources)
tests_fault_pmix_direct_get_asan_CFLAGS = $(HOST_CFLAGS) -fsanitize=address
tests_fault_pmix_direct_get_asan_LDADD = $(HOST_LIBS)

check_LTLIBRARIES += tests/fault/direct_get_plugin.la
tests_fault_direct_get_plugin_la_SOURCES = $(direct_get_sources)
tests_fault_direct_get_plugin_la_CFLAGS = $(HOST_CFLAGS)
tests_fault_direct_get_plugin_la_LDFLAGS = $(AS_PLUGIN) -rpath /nonexistent
tests_fault_direct_get_plugin_la_LIBADD = $(HOST_LIBS)

check_LTLIBRARIES += tests/fault/direct_get_interposer.la
tests_fault_direct_get_interposer_la_SOURCES = tests/fault/direct_get_interposer.c
tests_fault_direct_get_interposer_la_CFLAGS = $(HOST_CFLAGS)
tests_fault_direct_get_interposer_la_LDFLAGS = $(AS_PLUGIN) -rpath /nonexistent

check_PROGRAMS += tests/fault/pmix-direct-get-loader
tests_fault_pmix_direct_get_loader_SOURCES = tests/fault/direct_get_loader.c

# The interposer leaves no reference to libpmix, which it finds with RTLD_NEXT.
check_PROGRAMS += tests/fault/pmix-direct-get-interposed
tests_fault_pmix_direct_get_interposed_SOURCES = tests/fault/direct_get_loader.c \
    tests/fault/direct_get_interposer.c
tests_fault_pmix_direct_get_interposed_CFLAGS = $(HOST_CFLAGS)
tests_fault_pmix_direct_get_interposed_LDFLAGS = -export-dynamic -Wl,--no-as-needed
tests_fault_pmix_direct_get_interposed_LDADD = $(PMIX_LIBS)

EXTRA_DIST += tests/fault/direct_get.bats
TESTS += tests/fault/direct_get.bats

fault_tests = tests/fault/calls.bats tests/fault/limits.bats \
    tests/fault/processes.bats tests/fault/sizes.bats
TESTS += $(fault_tests)
EXTRA_DIST += $(fault_tests) tests/fault/fault.bash \
    tests/fault/on-rank-0 tests/fault/races

# The same tests at full size. They need about 8 GiB of memory.
.PHONY: check-heavy
check-heavy:
	PMIX_SHM_HEAVY=1 $(MAKE) $(AM_MAKEFLAGS) check TESTS='$(fault_tests) tests/fuzz/parsers.bats' TEST_SECONDS=0
