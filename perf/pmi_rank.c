/* A rank of the PMI benchmark: pmi-rank SIZE PAIR_COUNT VALUE_LENGTH GET_COUNT
 *
 * It is built against Slurm's libpmi2, and LD_LIBRARY_PATH substitutes ours. Each rank puts
 * PAIR_COUNT pairs, enters a barrier, and makes GET_COUNT gets from successive peers. With equal
 * counts, the job reads each pair once, as in an all-to-all.
 *
 * Prints "times FIRST_PUT FIRST_GET END" in seconds of CLOCK_MONOTONIC. Rank 0 also prints
 * "memory BYTES": how much its parent, the server, has grown, plus the server's segment. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "perf/memory.h"
#include "perf/pmi_key.h"
#include "tests/support/support.h"

#define CHECK(call) EXPECT((call) == PMI2_SUCCESS, "%s has failed", #call)

static double get_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Collective, so that the server is idle. Only rank 0 gets a result. */
static struct memory measure_server(int rank)
{
    struct memory memory = {};

    CHECK(PMI2_KVS_Fence());
    if (rank == 0) {
        memory_add_process(&memory, getppid());
        memory_add_memfds(&memory, getppid());
    }
    CHECK(PMI2_KVS_Fence());
    return memory;
}

int main(int argc, char *argv[])
{
    EXPECT(argc == 5, "usage: pmi-rank SIZE PAIR_COUNT VALUE_LENGTH GET_COUNT");
    int expected_size = (int)parse_number("SIZE", argv[1], 1, 99'999'999);
    uint32_t pair_count = parse_number("PAIR_COUNT", argv[2], 1, 999'999);
    int value_length =
        (int)parse_number("VALUE_LENGTH", argv[3], PMI_KEY_LENGTH, PMI2_MAX_VALLEN - 1);
    uint32_t get_count = parse_number("GET_COUNT", argv[4], 1, INT32_MAX);
    char key[PMI_KEY_LENGTH + 1] = "", value[PMI2_MAX_VALLEN] = "";
    int is_spawned, size, rank, appnum, length;

    CHECK(PMI2_Init(&is_spawned, &size, &rank, &appnum));
    EXPECT(size == expected_size, "the job has %d ranks, expected %d", size, expected_size);
    memset(value, 'v', value_length);
    const struct memory before = measure_server(rank);

    double first_put = get_seconds();
    for (uint32_t i = 0; i < pair_count; i++) {
        write_pmi_key(key, rank, i);
        memcpy(value, key, PMI_KEY_LENGTH);
        CHECK(PMI2_KVS_Put(key, value));
    }
    CHECK(PMI2_KVS_Fence());

    double first_get = get_seconds();
    for (uint32_t i = 0; i < get_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): pair_count is at least 1
        write_pmi_key(key, (rank + 1 + i) % size, i % pair_count);
        CHECK(PMI2_KVS_Get(nullptr, PMI2_ID_NULL, key, value, sizeof(value), &length));
        EXPECT(length == value_length && memcmp(value, key, PMI_KEY_LENGTH) == 0,
               "rank %d: the value of %s is wrong", rank, key);
    }
    double end = get_seconds();

    const struct memory after = measure_server(rank);
    CHECK(PMI2_Finalize());
    printf("times %.9f %.9f %.9f\n", first_put, first_get, end);
    if (rank == 0)
        printf("memory %jd\n", (intmax_t)(after.private_pages + after.page_tables + after.shared -
                                          before.private_pages - before.page_tables));
    return 0;
}
