/* The job map: compact where it is regular, and correct where it is not. */
#include "shmem/writer/job_map.h"

#include <stdio.h>

#include "tests/unit/shmem/fixture.h"

constexpr int NODE_COUNT = 50;
constexpr int RANK_COUNT = 5000;
constexpr int LAYOUT_COUNT = 5;
/* More than can become columns. */
constexpr int MAX_KEYS = 40;

struct job {
    struct fixture fixture;
    unsigned key_count;
    unsigned exception_interval; /* one value in this many is an exception; 0 for none */
    struct pshm_key keys[MAX_KEYS];
    struct pshm_proc_value values[MAX_KEYS];
    char hosts[NODE_COUNT][8];
};

/* False if the rank lacks the key. */
static bool get_expected_value(const struct job *job, uint32_t rank, unsigned key,
                               struct pshm_value *value)
{
    const struct pshm_slot *slot = &job->fixture.reader.slots[rank];
    unsigned seed = rank * MAX_KEYS + key;
    const struct pshm_value regular[LAYOUT_COUNT] = {
        make_uint32(7),
        make_uint32(rank + 1000),
        make_string(job->hosts[slot->node]),
        make_uint32(slot->local_rank),
        make_uint32(slot->node * 3),
    };

    *value = regular[key % LAYOUT_COUNT];
    if (job->exception_interval == 0 || get_random(&seed, job->exception_interval) != 0)
        return true;
    *value = make_uint32(seed);
    return key % 2 == 0;
}

static int get_proc_info(void *context, uint32_t rank, const struct pshm_proc_value **values,
                         size_t *count)
{
    struct job *job = context;

    *values = job->values;
    *count = 0;
    for (unsigned i = 0; i < job->key_count; i++) {
        unsigned key = (i + rank) % job->key_count;

        job->values[*count].key = job->keys[key].offset;
        *count += get_expected_value(job, rank, key, &job->values[*count].value);
    }
    return 0;
}

/* Returns the size of the map in bytes. */
static uint64_t write_and_check_map(uint32_t (*get_node)(uint32_t rank), unsigned key_count,
                                    unsigned exception_interval)
{
    struct job job = {.key_count = key_count, .exception_interval = exception_interval};
    uint16_t local_sizes[NODE_COUNT] = {};
    struct pshm_items list = {};
    char name[16];

    fixture_open(&job.fixture, RANK_COUNT, NODE_COUNT, 0);
    for (unsigned node = 0; node < NODE_COUNT; node++)
        (void)snprintf(job.hosts[node], sizeof(job.hosts[node]), "n%u", node);
    for (uint32_t rank = 0; rank < RANK_COUNT; rank++)
        pshm_writer_set_location(job.fixture.writer, rank, get_node(rank),
                                 local_sizes[get_node(rank)]++);
    for (unsigned key = 0; key < key_count; key++) {
        struct pshm_hashed_string text =
            pshm_hash_bytes(name, (size_t)snprintf(name, sizeof(name), "k%u", key));

        assert_int_equal(
            pshm_writer_intern(job.fixture.writer, PSHM_KEYS, &text, 0, &job.keys[key]), 0);
    }

    uint64_t initial_size = get_used_bytes(&job.fixture);
    assert_int_equal(pshm_write_job_map(job.fixture.writer, get_proc_info, &job), 0);
    for (uint32_t rank = 0; rank < RANK_COUNT; rank++) {
        size_t count = 0;

        for (unsigned key = 0; key < key_count; key++) {
            struct pshm_value value;
            bool is_present = get_expected_value(&job, rank, key, &value);

            assert_get(&job.fixture, rank, job.keys[key].text, PSHM_ALL_SCOPES,
                       is_present ? &value : nullptr);
            count += is_present;
        }
        assert_int_equal(pshm_list_values(&job.fixture.reader, rank, PSHM_SCOPE_INTERNAL, &list),
                         0);
        assert_int_equal(list.count, count);
    }

    uint64_t map_size = get_used_bytes(&job.fixture) - initial_size;
    commit_value(&job.fixture, 1, "k0", PSHM_SCOPE_INTERNAL, ADDRESS_OF(make_string("late")));
    assert_get(&job.fixture, 1, "k0", PSHM_SCOPE_INTERNAL, ADDRESS_OF(make_string("late")));
    assert_get(&job.fixture, 1, "k0", PSHM_SCOPE_REMOTE, nullptr);
    pshm_items_clear(&list);
    fixture_close(&job.fixture);
    return map_size;
}

static uint32_t map_by_block(uint32_t rank)
{
    return rank / (RANK_COUNT / NODE_COUNT);
}

static uint32_t map_cyclically(uint32_t rank)
{
    return rank % NODE_COUNT;
}

static uint32_t map_randomly(uint32_t rank)
{
    return get_random(&rank, NODE_COUNT - 1); /* the last node stays empty */
}

static void test_regular_columns_take_no_space_per_rank(void **)
{
    assert_true(write_and_check_map(map_by_block, LAYOUT_COUNT, 0) <= 128 * NODE_COUNT);
    assert_true(write_and_check_map(map_cyclically, LAYOUT_COUNT, 0) <= 128 * NODE_COUNT);
    assert_true(write_and_check_map(map_randomly, LAYOUT_COUNT, 0) <= 160 * NODE_COUNT);
}

static void test_exceptions_gaps_and_many_keys_are_correct(void **)
{
    for (unsigned exception_interval = 1; exception_interval <= 1000; exception_interval *= 10) {
        write_and_check_map(map_by_block, LAYOUT_COUNT, exception_interval);
        write_and_check_map(map_randomly, MAX_KEYS, exception_interval);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_regular_columns_take_no_space_per_rank),
        cmocka_unit_test(test_exceptions_gaps_and_many_keys_are_correct),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
