check_PROGRAMS += tests/integration/mpi/mpi-job
tests_integration_mpi_mpi_job_CFLAGS = $(HOST_CFLAGS) $(OMPI_CFLAGS)
tests_integration_mpi_mpi_job_LDADD = $(HOST_LIBS) $(OMPI_LIBS)
tests_integration_mpi_mpi_job_SOURCES = tests/integration/mpi/job.c

EXTRA_DIST += tests/integration/mpi/job.py tests/integration/mpi/mpi.bats
# .ci/run installs the MPI libraries that these need.
EXTRA_DIST += tests/integration/mpi/libraries.bats tests/integration/mpi/libraries.bash \
    tests/integration/mpi/runtimes.bats tests/integration/mpi/world.c
TESTS += tests/integration/mpi/mpi.bats
