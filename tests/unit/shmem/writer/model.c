/* Seeded random puts, deletions, commits and aborts, compared with plain arrays. Some runs have a
 * size limit, so that calls also fail at random steps. */
#include <errno.h>
#include <stdio.h>

#include "tests/unit/shmem/fixture.h"

constexpr int SLOT_COUNT = 6;
constexpr int KEY_COUNT = 60;
constexpr int SCOPE_COUNT = 3;
constexpr int STEP_COUNT = 6000;
constexpr int SEED_COUNT = 24;
constexpr int MAX_VALUE_SIZE = 30000;

/* A number identifies each value; 0 means that the key is absent. */
struct model {
    uint32_t values[KEY_COUNT][SCOPE_COUNT];
};

struct run {
    struct fixture fixture;
    struct model committed[SLOT_COUNT];
    struct model pending;
    uint32_t open_slot;
    unsigned failure_count;
};

static char pool[2 * MAX_VALUE_SIZE];
static char keys[KEY_COUNT][8];

static struct pshm_value make_value(uint32_t number)
{
    if (number % 4 == 0)
        return make_uint32(number);
    return make_bytes(pool + number % MAX_VALUE_SIZE,
                      number % 5 == 0 ? number % MAX_VALUE_SIZE : number % 300);
}

static void check_slot(struct run *run, uint32_t slot)
{
    struct pshm_items list = {};

    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++) {
        size_t count = 0;

        for (unsigned key = 0; key < KEY_COUNT; key++) {
            uint32_t number = run->committed[slot].values[key][scope];

            assert_get(&run->fixture, slot, keys[key], 1U << scope,
                       number ? ADDRESS_OF(make_value(number)) : nullptr);
            count += number != 0;
        }
        assert_int_equal(pshm_list_values(&run->fixture.reader, slot, 1U << scope, &list), 0);
        assert_int_equal(list.count, count);
    }
    pshm_items_clear(&list);
}

static void put_random_value(struct run *run, unsigned *seed)
{
    unsigned key = get_random(seed, KEY_COUNT);
    unsigned scope_mask = 1 + get_random(seed, PSHM_ALL_SCOPES);
    uint32_t kind = get_random(seed, 6);
    uint32_t number = 1 + get_random(seed, 1000000);

    if (kind == 0)
        number = 0;
    if (kind == 1) /* a value that the key has already */
        number = run->pending.values[key][get_random(seed, SCOPE_COUNT)];

    int rc = pshm_writer_put_by_name(run->fixture.writer, keys[key], scope_mask,
                                     number ? ADDRESS_OF(make_value(number)) : nullptr);
    assert_true(rc == 0 || rc == -EFBIG);
    run->failure_count += rc != 0;
    for (unsigned scope = 0; rc == 0 && scope < SCOPE_COUNT; scope++)
        if (scope_mask & 1U << scope)
            run->pending.values[key][scope] = number;
}

static void end_transaction(struct run *run, unsigned *seed)
{
    check_slot(run, run->open_slot);
    if (get_random(seed, 5) == 0) {
        pshm_writer_abort(run->fixture.writer);
    } else {
        pshm_writer_commit(run->fixture.writer);
        run->committed[run->open_slot] = run->pending;
    }
    run->open_slot = get_random(seed, SLOT_COUNT);
    run->pending = run->committed[run->open_slot];
    pshm_writer_begin(run->fixture.writer, run->open_slot);
}

static void run_steps(unsigned seed, uint64_t max_size)
{
    static struct run run;

    run = (struct run){};
    fixture_open(&run.fixture, SLOT_COUNT, 0, max_size);
    for (unsigned key = 0; key < KEY_COUNT; key++) {
        commit_value(&run.fixture, 0, keys[key], PSHM_SCOPE_LOCAL, ADDRESS_OF(make_uint32(1)));
        commit_value(&run.fixture, 0, keys[key], PSHM_SCOPE_LOCAL, nullptr);
    }

    uint64_t empty_size = get_used_bytes(&run.fixture);
    pshm_writer_begin(run.fixture.writer, run.open_slot);
    for (unsigned step = 0; step < STEP_COUNT; step++)
        (get_random(&seed, 12) == 0 ? end_transaction : put_random_value)(&run, &seed);
    end_transaction(&run, &seed);
    pshm_writer_abort(run.fixture.writer);
    for (uint32_t slot = 0; slot < SLOT_COUNT; slot++)
        check_slot(&run, slot);
    assert_int_equal(run.failure_count > 0, max_size != 0);

    for (uint32_t i = 0; max_size == 0 && i < SLOT_COUNT * KEY_COUNT; i++)
        commit_value(&run.fixture, i / KEY_COUNT, keys[i % KEY_COUNT], PSHM_ALL_SCOPES, nullptr);
    if (max_size == 0)
        assert_int_equal(get_used_bytes(&run.fixture), empty_size);
    fixture_close(&run.fixture);
}

static void test_writer_matches_model_and_frees_all_blocks(void **)
{
    for (unsigned seed = 1; seed <= SEED_COUNT; seed++)
        run_steps(seed, 0);
}

static void test_writer_matches_model_at_size_limit(void **)
{
    for (unsigned seed = 1; seed <= SEED_COUNT; seed++)
        run_steps(seed, (2 + seed % 5) * PSHM_GRANULE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_writer_matches_model_and_frees_all_blocks),
        cmocka_unit_test(test_writer_matches_model_at_size_limit),
    };
    unsigned seed = 0;

    for (size_t i = 0; i < sizeof(pool); i++)
        pool[i] = (char)get_random(&seed, 256);
    for (unsigned key = 0; key < KEY_COUNT; key++)
        (void)snprintf(keys[key], sizeof(keys[key]), "k%u", key);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
