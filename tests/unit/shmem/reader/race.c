/* Readers race a writer that replaces records, reuses their bytes and grows the segment. Each
 * commit gives a slot two keys that are both derived from one round number, so a reader can detect
 * reused bytes, a partial commit and a stale read. A signal suspends readers at random
 * instructions. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/shmem/fixture.h"

constexpr int SLOT_COUNT = 2;
constexpr int READER_COUNT = 3;
constexpr int MIN_ROUNDS = 100000;
constexpr int MIN_CHANGES_SEEN = 200;
constexpr int MAX_WORDS = 500;

struct reader {
    pthread_t thread;
    struct pshm_mapping *mapping;
    _Atomic uint64_t changes_seen;
    _Atomic(const char *) error;
};

static _Atomic bool stopping;

static uint32_t get_word_count(uint32_t round)
{
    return 1 + round * 7 % MAX_WORDS;
}

static bool is_consistent(const struct pshm_value *value, uint32_t *round)
{
    const uint32_t *words = value->bytes;

    if (value->encoding != PSHM_ENCODING_BYTES || value->size < sizeof(*words))
        return false;
    *round = words[0];
    for (size_t i = 0; i < value->size / sizeof(*words); i++)
        if (words[i] != *round)
            return false;
    return value->size == get_word_count(*round) * sizeof(*words);
}

/* Returns an error message, or NULL. */
static const char *check_slot(struct pshm_mapping *mapping, uint32_t slot, uint32_t *latest)
{
    struct pshm_items list = {};
    struct pshm_value value;
    uint32_t rounds[3];
    int rc = pshm_get_by_name(mapping, slot, "a", PSHM_SCOPE_REMOTE, &value);

    if (rc < 0)
        return rc == -EAGAIN ? nullptr : "pshm_get_by_name() failed";

    bool consistent = is_consistent(&value, &rounds[0]);
    pshm_value_clear(&value);
    rc = pshm_list_values(mapping, slot, PSHM_SCOPE_REMOTE, &list);
    consistent = consistent && rc == 0 && list.count == 2 &&
                 is_consistent(&list.items[0].value, &rounds[1]) &&
                 is_consistent(&list.items[1].value, &rounds[2]);
    pshm_items_clear(&list);
    if (!consistent)
        return rc == -EAGAIN ? nullptr : "a value is torn";
    if (rounds[1] != rounds[2])
        return "a partial commit is visible";
    if (rounds[0] < *latest || rounds[1] < rounds[0])
        return "the round number decreased";
    *latest = rounds[1];
    return nullptr;
}

static void *read_until_stopped(void *context)
{
    struct reader *reader = context;
    uint32_t latest[SLOT_COUNT] = {};

    for (uint32_t slot = 0; !stopping && !reader->error; slot = (slot + 1) % SLOT_COUNT) {
        uint32_t previous_round = latest[slot];

        reader->error = check_slot(reader->mapping, slot, &latest[slot]);
        reader->changes_seen += latest[slot] != previous_round;
    }
    return nullptr;
}

static void sleep_in_signal_handler(int)
{
    int saved_errno = errno;

    usleep(200); // NOLINT(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): one system call
    errno = saved_errno;
}

static void write_round(struct fixture *fixture, uint32_t round)
{
    static uint32_t words[MAX_WORDS];
    const struct pshm_value value = make_bytes(words, get_word_count(round) * sizeof(words[0]));
    char key[16];

    for (uint32_t i = 0; i < get_word_count(round); i++)
        words[i] = round;
    pshm_writer_begin(fixture->writer, round % SLOT_COUNT);
    assert_int_equal(pshm_writer_put_by_name(fixture->writer, "a", PSHM_SCOPE_REMOTE, &value), 0);
    assert_int_equal(pshm_writer_put_by_name(fixture->writer, "b", PSHM_SCOPE_REMOTE, &value), 0);
    pshm_writer_commit(fixture->writer);
    if (round % 100 == 0 && round < MIN_ROUNDS) { /* grows the segment and its dictionary */
        (void)snprintf(key, sizeof(key), "grow%u", round);
        commit_value(fixture, SLOT_COUNT, key, PSHM_SCOPE_REMOTE, &value);
    }
}

static bool are_readers_done(const struct reader readers[READER_COUNT])
{
    for (int i = 0; i < READER_COUNT; i++)
        if (!readers[i].error && readers[i].changes_seen < MIN_CHANGES_SEEN)
            return false;
    return true;
}

static void test_commits_are_atomic_for_readers(void **)
{
    static struct reader readers[READER_COUNT];
    struct fixture fixture;
    uint32_t round = 0;

    assert_int_equal(
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleep_in_signal_handler}, nullptr), 0);
    fixture_open(&fixture, SLOT_COUNT + 1, 0, 0);
    while (round < SLOT_COUNT)
        write_round(&fixture, round++);
    for (int i = 0; i < READER_COUNT; i++) {
        readers[i].mapping = &fixture.reader;
        assert_int_equal(
            pthread_create(&readers[i].thread, nullptr, read_until_stopped, &readers[i]), 0);
    }
    for (; round < MIN_ROUNDS || !are_readers_done(readers); round++) {
        write_round(&fixture, round);
        if (round % 128 == 0)
            pthread_kill(readers[round / 128 % READER_COUNT].thread, SIGUSR1);
    }
    stopping = true;
    for (int i = 0; i < READER_COUNT; i++)
        pthread_join(readers[i].thread, nullptr);
    for (int i = 0; i < READER_COUNT; i++)
        if (readers[i].error)
            fail_msg("%s", readers[i].error);
    assert_true(fixture.reader.region_count > 1);
    /* The growing keys take 1 MB; without reuse, the rest would take 200. */
    assert_true(pshm_mapping_get_size(&fixture.reader) <= 4 << 20);
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_commits_are_atomic_for_readers)};

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
