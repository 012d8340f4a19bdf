/* A PMI-2 program for the cluster tests. It is built against Slurm's header and library, and
 * LD_LIBRARY_PATH substitutes ours.
 *
 *     pmi-job exchange       every rank gets every rank's pair
 *     pmi-job names          the name service, within a node and across nodes
 *     pmi-job abort          the last rank aborts while the others wait in a barrier
 *     pmi-job exit           the last rank exits with 0 while the others wait in a barrier
 *     pmi-job random SEED    prints the result of each of a sequence of random operations */
#include <err.h>
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check_status((call), #call)

constexpr int ROUND_COUNT = 12;
constexpr int KEYS_PER_RANK = 12;

static int rank;
static int size;

struct text {
    char bytes[PMI2_MAX_VALLEN];
};

static void check_status(int status, const char *expression)
{
    if (status != PMI2_SUCCESS)
        errx(EXIT_FAILURE, "rank %d: %s returned %d", rank, expression, status);
}

static void check_equal(const char *actual, const char *expected)
{
    if (strcmp(actual, expected) != 0)
        errx(EXIT_FAILURE, "rank %d: the value is '%s', expected '%s'", rank, actual, expected);
}

static struct text format_text(const char *prefix, int first, int second)
{
    struct text text;

    snprintf(text.bytes, sizeof(text.bytes), "%s-%d-%d", prefix, first, second);
    return text;
}

/* Returns "missing" if the get fails. */
static struct text get_pair(const char *key)
{
    struct text value;
    int length;

    if (PMI2_KVS_Get(nullptr, PMI2_ID_NULL, key, value.bytes, sizeof(value.bytes), &length) !=
        PMI2_SUCCESS)
        return (struct text){"missing"};
    if (length != (int)strlen(value.bytes))
        errx(EXIT_FAILURE, "rank %d: the length of %s is %d, expected %zu", rank, key, length,
             strlen(value.bytes));
    return value;
}

static void run_exchange(void)
{
    CHECK(PMI2_KVS_Put(format_text("key", rank, 0).bytes, format_text("value", rank, size).bytes));
    CHECK(PMI2_KVS_Fence());
    for (int peer = 0; peer < size; peer++)
        check_equal(get_pair(format_text("key", peer, 0).bytes).bytes,
                    format_text("value", peer, size).bytes);
}

static void check_name(const char *name, const char *expected_port)
{
    struct text port;

    if (PMI2_Nameserv_lookup(name, nullptr, port.bytes, sizeof(port.bytes)) != PMI2_SUCCESS)
        port = (struct text){"missing"};
    check_equal(port.bytes, expected_port);
}

static void run_names(void)
{
    if (rank == 0) {
        CHECK(PMI2_Nameserv_publish("service", nullptr, "port"));
        check_name("service", "port");
    }
    CHECK(PMI2_KVS_Fence());
    check_name("service", "port");
    if (rank == size - 1) {
        check_name("unpublished", "missing");
        check_name("also-unpublished", "missing");
    }
    CHECK(PMI2_KVS_Fence());
}

static int get_random(int limit)
{
    return (int)(lrand48() % limit);
}

/* Without ';', '=' and ' ', which Slurm's server does not return intact. */
static struct text make_random_value(void)
{
    static const char alphabet[] = "abcXYZ0189_-+#$%&()*,./:<>?@[]^{|}~";
    const int lengths[] = {1, 1 + get_random(40), 1 + get_random(PMI2_MAX_VALLEN - 1),
                           PMI2_MAX_VALLEN - 1};
    struct text value = {};

    for (int i = lengths[get_random(4)]; i-- > 0;)
        value.bytes[i] = alphabet[get_random(sizeof(alphabet) - 1)];
    return value;
}

/* Only its owner puts a key, since the order of two ranks' puts is unspecified. */
static void access_random_pairs(void)
{
    for (int i = get_random(30); i > 0; i--) {
        bool is_put = get_random(4) == 0;
        int owner = is_put ? rank : get_random(size);
        struct text key = format_text("key", owner, get_random(KEYS_PER_RANK));

        if (is_put)
            CHECK(PMI2_KVS_Put(key.bytes, make_random_value().bytes));
        else
            printf("get %s: %s\n", key.bytes, get_pair(key.bytes).bytes);
    }
}

static void print_job_attribute(void)
{
    static const char *const names[] = {"PMI_process_mapping", "universeSize", "Absent"};
    const char *name = names[get_random(3)];
    struct text value;
    int is_found;

    CHECK(PMI2_Info_GetJobAttr(name, value.bytes, sizeof(value.bytes), &is_found));
    printf("job attribute %s: %s\n", name, is_found ? value.bytes : "missing");
}

/* Only the owner's node has the attribute. Ranks of other nodes do not wait for it. */
static void print_node_attribute(int round, int owner)
{
    const struct text name = format_text("attribute", round, owner);
    const char *node = getenv("SLURMD_NODENAME") ?: "";
    struct text value;
    int is_found;

    if (rank == owner)
        CHECK(PMI2_KVS_Put(name.bytes, node));
    CHECK(PMI2_KVS_Fence());
    if (rank == owner)
        CHECK(PMI2_Info_PutNodeAttr(name.bytes, make_random_value().bytes));
    CHECK(PMI2_Info_GetNodeAttr(name.bytes, value.bytes, sizeof(value.bytes), &is_found,
                                strcmp(get_pair(name.bytes).bytes, node) == 0));
    printf("node attribute %s: %s\n", name.bytes, is_found ? value.bytes : "missing");
}

/* The server chooses the order of the ring, so each rank checks its neighbors through the pairs. */
static void check_ring(int round)
{
    const struct text value = format_text("ring-value", round, rank);
    struct text left;
    struct text right;
    int index;
    int count;

    CHECK(PMIX_Ring(value.bytes, &index, &count, left.bytes, right.bytes, sizeof(left.bytes)));
    CHECK(PMI2_KVS_Put(format_text("ring", round, index).bytes, value.bytes));
    CHECK(PMI2_KVS_Fence());
    check_equal(left.bytes,
                get_pair(format_text("ring", round, (index + count - 1) % count).bytes).bytes);
    check_equal(right.bytes, get_pair(format_text("ring", round, (index + 1) % count).bytes).bytes);
    printf("ring of %d\n", count);
}

static void run_random(unsigned seed)
{
    srand48((long)seed * size + rank);
    for (int round = 0; round < ROUND_COUNT; round++) {
        /* This generator gives every rank the same collectives. Each kind occurs. */
        int kind = round < 3 ? round : rand_r(&seed) % 4;

        access_random_pairs();
        print_job_attribute();
        if (kind == 1)
            print_node_attribute(round, rand_r(&seed) % size);
        else if (kind == 2)
            check_ring(round);
        else
            CHECK(PMI2_KVS_Fence());
    }
}

int main(int argc, char *argv[])
{
    const char *command = argc > 1 ? argv[1] : "";
    int is_spawned;
    int appnum;

    CHECK(PMI2_Init(&is_spawned, &size, &rank, &appnum));
    if (strcmp(command, "exchange") == 0) {
        run_exchange();
    } else if (strcmp(command, "names") == 0) {
        run_names();
    } else if (strcmp(command, "random") == 0 && argc == 3) {
        run_random((unsigned)strtoul(argv[2], nullptr, 10));
    } else if (strcmp(command, "abort") == 0 || strcmp(command, "exit") == 0) {
        CHECK(PMI2_KVS_Fence());
        if (rank == size - 1)
            return strcmp(command, "abort") == 0 ? PMI2_Abort(1, "requested by the test")
                                                 : EXIT_SUCCESS;
        CHECK(PMI2_KVS_Fence());
    } else {
        errx(2, "unknown command '%s'", command);
    }
    CHECK(PMI2_Finalize());
    printf("rank %d of %d\n", rank, size);
    return EXIT_SUCCESS;
}
