TESTS += tests/integration/pmi/service.bats
EXTRA_DIST += tests/integration/pmi/service.bats tests/integration/pmi/job.c tests/integration/pmi/pmi.bash \
    tests/integration/pmi/send-requests
# Too slow for `make check`. .ci/run runs them, and installs the MPI libraries.
EXTRA_DIST += tests/integration/pmi/mpi.bats tests/integration/pmi/mpich_family.bash \
    tests/integration/pmi/watchdog.bats
