#include "perf/phases.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void phases_init(struct phases *phases, uint32_t job_size, uint32_t local_size)
{
    phases->job_size = job_size;
    phases->local_size = local_size;
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&phases->barrier, &attributes, local_size);
    sem_init(&phases->finished, 1, 0);
    sem_init(&phases->memory_measured, 1, 0);
}

bool phases_end(struct phases *phases, enum phase phase)
{
    uint64_t now = read_clock_ns(CLOCK_MONOTONIC), latest = phases->end_time[phase];
    while (latest < now && !atomic_compare_exchange_weak(&phases->end_time[phase], &latest, now))
        continue;
    return pthread_barrier_wait(&phases->barrier) != 0;
}

void phases_finish(struct phases *phases)
{
    if (phases_end(phases, PHASE_GETS))
        sem_post(&phases->finished);
    while (sem_wait(&phases->memory_measured) != 0 && errno == EINTR)
        continue;
}

void *map_shared_file(const char *path, size_t size)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || (lseek(fd, 0, SEEK_END) == 0 && ftruncate(fd, (off_t)size) != 0))
        err(1, "opening %s", path);
    void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED)
        err(1, "mapping %s", path);
    close(fd);
    return mapping;
}

uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        err(1, "reading clock %d", (int)clock);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}
