/* Synchronization and timestamps of a run's phases. Uses no PMIx header or symbol, so that a rank
 * whose MPI library has its own libpmix can link it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

/* For MPI ranks, PHASE_LAUNCH ends after MPI_Init, and PHASE_GETS is the first message. */
enum phase {
    PHASE_REGISTER,
    PHASE_LAUNCH,
    PHASE_COMMIT,
    PHASE_FENCE,
    PHASE_GETS,
    PHASE_COUNT
};

/* The start of the file that the server and its ranks map. */
struct phases {
    uint32_t job_size, local_size;
    pthread_barrier_t barrier;              /* among the ranks, so that phases do not overlap */
    sem_t finished;                         /* posted by one rank, after the last phase */
    sem_t memory_measured;                  /* posted once for each rank */
    _Atomic uint64_t end_time[PHASE_COUNT]; /* nanoseconds; the latest of any rank, or 0 */
};

void phases_init(struct phases *phases, uint32_t job_size, uint32_t local_size);
/* Records the end time of `phase` and waits for all local ranks. Returns true on exactly one. */
bool phases_end(struct phases *phases, enum phase phase);
/* Ends PHASE_GETS, and waits until the server has measured the node's memory. */
void phases_finish(struct phases *phases);

/* Maps the first `size` bytes of `path`. Creates the file with that size if it is absent. */
void *map_shared_file(const char *path, size_t size);
uint64_t read_clock_ns(clockid_t clock);
