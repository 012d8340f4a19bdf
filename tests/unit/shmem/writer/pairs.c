/* The PMI pairs: seeded random puts against an array, and readers that race the writer. A value is
 * derived from its key's index and a round number, so a reader can detect reused bytes. */
#include "shmem/writer/pairs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "shmem/reader/pair_scan.h"
#include "shmem/reader/pairs.h"
#include "shmem/reader/verifier.h"
#include "tests/unit/shmem/fixture.h"

constexpr uint32_t KEY_COUNT = 3000;
constexpr uint32_t INITIAL_KEY_COUNT = 8;
constexpr uint32_t MAX_PADDING = 500;

struct text {
    char bytes[MAX_PADDING + 32];
};

static struct text make_key(uint32_t index)
{
    struct text key;

    (void)snprintf(key.bytes, sizeof(key.bytes), "%0*u", (int)(index % 64), index);
    return key;
}

static struct text make_value(uint32_t index, uint32_t round)
{
    struct text value;
    int length = snprintf(value.bytes, sizeof(value.bytes), "%u;%u=", round, index);
    uint32_t padding = round * 7 % MAX_PADDING;

    memset(value.bytes + length, 'a' + (int)(round % 26), padding);
    value.bytes[(uint32_t)length + padding] = '\0';
    return value;
}

static uint32_t parse_number(const char *text)
{
    return (uint32_t)strtoul(text, nullptr, 10);
}

static int put_round(struct fixture *fixture, uint32_t index, uint32_t round)
{
    const struct text key = make_key(index);
    const struct text value = make_value(index, round);
    const struct pshm_hashed_string name = pshm_hash_string(key.bytes);

    return pshm_writer_put_pair(fixture->writer, &name, value.bytes, (uint32_t)strlen(value.bytes));
}

static void open_pairs(struct fixture *fixture, uint64_t max_size)
{
    struct pshm_pairs *pairs;

    fixture_open(fixture, 1, 0, max_size);
    assert_int_equal(pshm_writer_create_pairs(fixture->writer, &pairs), 0);
}

struct scan_result {
    uint32_t rounds[KEY_COUNT]; /* 0 if the key was not visited */
    bool has_error;             /* a duplicate key or a torn value */
};

static void record_pair(void *context, const char *key, const char *value)
{
    struct scan_result *result = context;
    uint32_t index = parse_number(key);
    uint32_t round = parse_number(value);

    if (index >= KEY_COUNT || result->rounds[index] ||
        strcmp(value, make_value(index, round).bytes) != 0)
        result->has_error = true;
    else
        result->rounds[index] = round;
}

static void assert_matches_model(struct fixture *fixture, const uint32_t rounds[KEY_COUNT])
{
    struct pshm_verifier verifier = {.mapping = &fixture->reader, .is_snapshot = true};
    struct scan_result result = {};
    uint64_t count = 0;
    uint64_t bytes = 0;

    for (uint32_t index = 0; index < KEY_COUNT; index++) {
        const struct text key = make_key(index);
        const struct text expected = make_value(index, rounds[index]);
        const char truncated[] = {expected.bytes[0], expected.bytes[1], '\0'};
        struct text actual;
        ssize_t length =
            pshm_get_pair(&fixture->reader, key.bytes, actual.bytes, sizeof(actual.bytes));

        assert_int_equal(length, rounds[index] ? (ssize_t)strlen(expected.bytes) : -ENOENT);
        if (!rounds[index])
            continue;
        assert_string_equal(actual.bytes, expected.bytes);
        assert_int_equal(
            pshm_get_pair(&fixture->reader, key.bytes, actual.bytes, sizeof(truncated)), length);
        assert_string_equal(actual.bytes, truncated);
        count++;
        bytes += strlen(key.bytes) + (size_t)length;
    }
    assert_int_equal(pshm_get_pairs(&fixture->reader)->count, count);
    assert_int_equal(pshm_get_pairs(&fixture->reader)->bytes, bytes);
    assert_int_equal(pshm_scan_pairs(&fixture->reader, record_pair, &result), 0);
    assert_false(result.has_error);
    assert_memory_equal(result.rounds, rounds, sizeof(result.rounds));
    assert_int_equal(pshm_verify_segment(&verifier), 0);
    assert_int_equal(verifier.error_count, 0);
}

/* With an odd seed the segment fills up, and a failed put must change nothing. */
static void test_random_puts_match_model(void **)
{
    for (unsigned initial_seed = 1; initial_seed <= 4; initial_seed++) {
        uint32_t rounds[KEY_COUNT] = {};
        unsigned seed = initial_seed;
        unsigned failure_count = 0;
        struct fixture fixture;

        open_pairs(&fixture, initial_seed % 2 ? 4 * PSHM_GRANULE : 0);
        for (uint32_t step = 0; step <= 20000; step++) {
            if (step % 4000 == 0)
                assert_matches_model(&fixture, rounds);

            uint32_t index = get_random(&seed, KEY_COUNT);
            uint32_t round = rounds[index] && get_random(&seed, 8) == 0 ? rounds[index] : step + 1;
            if (put_round(&fixture, index, round) == 0)
                rounds[index] = round;
            else
                failure_count++;
        }
        assert_int_equal(failure_count > 0, initial_seed % 2);
        fixture_close(&fixture);
    }
}

struct interleaved_scan {
    struct fixture fixture;
    struct scan_result result;
    uint32_t key_count;
};

/* Doubles the number of keys and replaces every value, so that the scan's index is superseded. */
static void record_pair_and_write(void *context, const char *key, const char *value)
{
    struct interleaved_scan *scan = context;

    record_pair(&scan->result, key, value);
    if (2 * scan->key_count > KEY_COUNT)
        return;
    scan->key_count *= 2;
    for (uint32_t index = scan->key_count; index-- > 0;)
        assert_int_equal(put_round(&scan->fixture, index, scan->key_count), 0);
}

static void test_scan_handles_index_growth(void **)
{
    struct interleaved_scan scan = {.key_count = INITIAL_KEY_COUNT};

    open_pairs(&scan.fixture, 0);
    for (uint32_t index = 0; index < INITIAL_KEY_COUNT; index++)
        assert_int_equal(put_round(&scan.fixture, index, 1), 0);
    assert_int_equal(pshm_scan_pairs(&scan.fixture.reader, record_pair_and_write, &scan), 0);
    assert_false(scan.result.has_error);
    for (uint32_t index = 0; index < INITIAL_KEY_COUNT; index++)
        assert_int_not_equal(scan.result.rounds[index], 0);
    fixture_close(&scan.fixture);
}

struct reader {
    /* Returns an error message, or NULL. */
    const char *(*check)(struct reader *reader);
    pthread_t thread;
    struct pshm_mapping *mapping;
    uint32_t latest_rounds[INITIAL_KEY_COUNT];
    _Atomic uint64_t check_count;
    _Atomic(const char *) error;
    _Atomic bool is_stopping;
};

static const char *check_gets(struct reader *reader)
{
    for (uint32_t index = 0; index < INITIAL_KEY_COUNT; index++) {
        struct text value;

        if (pshm_get_pair(reader->mapping, make_key(index).bytes, value.bytes,
                          sizeof(value.bytes)) < 0)
            return "pshm_get_pair() failed";

        uint32_t round = parse_number(value.bytes);
        if (strcmp(value.bytes, make_value(index, round).bytes) != 0)
            return "a value is torn";
        if (round < reader->latest_rounds[index])
            return "the round number decreased";
        reader->latest_rounds[index] = round;
    }
    return nullptr;
}

static const char *check_scan(struct reader *reader)
{
    struct scan_result result = {};

    if (pshm_scan_pairs(reader->mapping, record_pair, &result) < 0 || result.has_error)
        return "pshm_scan_pairs() failed, or gave a duplicate key or a torn value";
    for (uint32_t index = 0; index < INITIAL_KEY_COUNT; index++)
        if (result.rounds[index] == 0)
            return "pshm_scan_pairs() omitted a key";
    return nullptr;
}

static const char *check_verifier(struct reader *reader)
{
    struct pshm_verifier verifier = {.mapping = reader->mapping};
    int rc = pshm_verify_pairs(&verifier);

    return (rc < 0 && rc != -EAGAIN) || verifier.error_count > 0
               ? "pshm_verify_pairs() rejected a valid segment"
               : nullptr;
}

static void *read_until_stopped(void *context)
{
    struct reader *reader = context;

    for (; !reader->is_stopping && !reader->error; reader->check_count++)
        reader->error = reader->check(reader);
    return nullptr;
}

static void sleep_in_signal_handler(int)
{
    int saved_errno = errno;

    usleep(200); // NOLINT(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): one system call
    errno = saved_errno;
}

/* A signal suspends the reader at random instructions. */
static void race_reader(struct reader *reader)
{
    constexpr uint32_t MIN_ROUNDS = 150000;
    constexpr uint32_t ROUNDS_PER_NEW_KEY = MIN_ROUNDS / KEY_COUNT;
    struct fixture fixture;

    assert_int_equal(
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleep_in_signal_handler}, nullptr), 0);
    open_pairs(&fixture, 0);
    for (uint32_t index = 0; index < INITIAL_KEY_COUNT; index++)
        assert_int_equal(put_round(&fixture, index, 1), 0);
    reader->mapping = &fixture.reader;
    assert_int_equal(pthread_create(&reader->thread, nullptr, read_until_stopped, reader), 0);
    for (uint32_t round = 2; !reader->error && (round < MIN_ROUNDS || reader->check_count < 20);
         round++) {
        uint32_t new_index = round / ROUNDS_PER_NEW_KEY;

        assert_int_equal(put_round(&fixture, round % INITIAL_KEY_COUNT, round), 0);
        if (round % ROUNDS_PER_NEW_KEY == 0 && new_index >= INITIAL_KEY_COUNT &&
            new_index < KEY_COUNT)
            assert_int_equal(put_round(&fixture, new_index, round), 0);
        if (round % 2048 == 0)
            pthread_kill(reader->thread, SIGUSR1);
    }
    reader->is_stopping = true;
    pthread_join(reader->thread, nullptr);
    if (reader->error)
        fail_msg("%s", reader->error);
    /* The live pairs take 1 MB; without reuse, the replaced ones would take 40. */
    assert_true(pshm_mapping_get_size(&fixture.reader) <= 4 << 20);
    fixture_close(&fixture);
}

static void test_get_races_writer(void **)
{
    race_reader(&(struct reader){.check = check_gets});
}

static void test_scan_races_writer(void **)
{
    race_reader(&(struct reader){.check = check_scan});
}

static void test_verifier_races_writer(void **)
{
    race_reader(&(struct reader){.check = check_verifier});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_puts_match_model),
        cmocka_unit_test(test_scan_handles_index_growth),
        cmocka_unit_test(test_get_races_writer),
        cmocka_unit_test(test_scan_races_writer),
        cmocka_unit_test(test_verifier_races_writer),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
