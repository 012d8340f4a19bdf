/* mock-job: serves a synthetic job's segment on an attach socket while a command runs. It gives the
 * inspector's tests sizes, maps and states that are slow to produce with real ranks. */
#include "shmem/attach/socket.h"
#include "shmem/writer/job_map.h"
#include "shmem/writer/pairs.h"

#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: mock-job [--pairs COUNT] NAMESPACE RANKS NODES PLANE idle|busy|refusing|corrupt "
    "COMMAND...\n"
    "Ranks are distributed in blocks of PLANE. A busy job continuously increments the key 'tick'\n"
    "of rank 0, then of its last rank. A refusing job authorizes no client.\n"
    "--pairs writes the PMI pairs key-N=value-N for N below COUNT, and 'tick', 'tock', 'long', "
    "'empty'\n"
    "and one with control characters. A busy job also increments 'tick', then 'tock', and adds "
    "pairs.\n"
    "A corrupt job corrupts key-0 to key-3, and sets PAIR_OFFSETS to their offsets.";

/* pmix_data_type_t */
constexpr int TYPE_STRING = 3;
constexpr int TYPE_UINT32 = 14;

static struct pshm_writer *writer;
static struct pshm_error error;
static struct pshm_pairs *pairs;
static unsigned numbered_pair_count;

static void require_success(int rc)
{
    if (rc < 0)
        errx(EXIT_FAILURE, "%s", error.text);
}

static struct pshm_value make_string_value(const char *text)
{
    return (struct pshm_value){.bytes = (void *)text,
                               .size = (uint32_t)strlen(text) + 1,
                               .type = TYPE_STRING,
                               .encoding = PSHM_ENCODING_STRING};
}

static void put_string(uint32_t slot, const char *key, unsigned scope_mask, const char *text)
{
    struct pshm_value value = make_string_value(text);

    pshm_writer_begin(writer, slot);
    require_success(pshm_writer_put_by_name(writer, key, scope_mask, &value));
    pshm_writer_commit(writer);
}

/* Rank 1 does not match the column layout, so it gets its own job data record. */
static int get_proc_values(void *proc_value, uint32_t rank, const struct pshm_proc_value **values,
                           size_t *count)
{
    ((struct pshm_proc_value *)proc_value)->value =
        (struct pshm_value){.scalar = rank == 1 ? 1000 : rank,
                            .size = 4,
                            .type = TYPE_UINT32,
                            .encoding = PSHM_ENCODING_INLINE};
    *values = proc_value;
    *count = 1;
    return 0;
}

static uint64_t intern_name(enum pshm_dictionary_id id, const char *name, uint32_t value)
{
    struct pshm_hashed_string text = pshm_hash_string(name);
    struct pshm_key key;

    require_success(pshm_writer_intern(writer, id, &text, value, &key));
    return key.offset;
}

static void fill_segment(uint32_t rank_count, uint32_t node_count, uint32_t plane_size)
{
    char text[32];

    for (uint32_t rank = 0; rank < rank_count; rank++)
        pshm_writer_set_location(
            writer, rank, rank / plane_size % node_count,
            (uint16_t)(rank / plane_size / node_count * plane_size + rank % plane_size));
    require_success(pshm_write_job_map(
        writer, get_proc_values,
        &(struct pshm_proc_value){.key = intern_name(PSHM_KEYS, "pmix.grank", 0)}));
    for (uint32_t node = 0; node < node_count; node++) {
        snprintf(text, sizeof text, "n%02u", node + 1);
        intern_name(PSHM_HOSTS, text, node);
        put_string(rank_count + node, "pmix.hname", PSHM_SCOPE_INTERNAL, text);
    }
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        snprintf(text, sizeof text, "endpoint of %u", rank);
        put_string(rank, "endpoint", PSHM_SCOPE_REMOTE, text);
    }
}

/* The values vary in size, so that the allocator reuses their bytes for other values. */
static void increment_tick(uint32_t rank_count)
{
    static unsigned count;
    char text[256];

    count++;
    snprintf(text, sizeof text, "%0*u", (int)(count % 200), count);
    put_string(0, "tick", PSHM_SCOPE_LOCAL, text);
    put_string(rank_count - 1, "tick", PSHM_SCOPE_LOCAL, text);
}

static void put_pair(const char *key, const char *value)
{
    struct pshm_hashed_string name = pshm_hash_string(key);

    require_success(pshm_writer_put_pair(writer, &name, value, (uint32_t)strlen(value)));
}

static void add_numbered_pair(void)
{
    char key[32];
    char value[32];

    snprintf(key, sizeof key, "key-%u", numbered_pair_count);
    snprintf(value, sizeof value, "value-%u", numbered_pair_count++);
    put_pair(key, value);
}

static void fill_pairs(unsigned count)
{
    char long_value[1025] = {};

    require_success(pshm_writer_create_pairs(writer, &pairs));
    require_success(pshm_writer_reserve_pairs(writer, count + 5));
    while (numbered_pair_count < count)
        add_numbered_pair();
    put_pair("tick", "0");
    put_pair("tock", "0");
    put_pair("long", memset(long_value, 'x', sizeof long_value - 1));
    put_pair("empty", "");
    put_pair("escape\033[2J", "a=b; \033]0;x\a\n\"\xff\xc2\x9b");
    pairs->attached_ranks = 3;
    pairs->wire_ranks = 1;
    pairs->wire_gets = 7;
    pairs->barriers = 2;
}

/* Returns whether a burst of puts has ended, as one does with a barrier. */
static bool update_pairs(void)
{
    constexpr unsigned BURST_LENGTH = 256;
    constexpr unsigned MAX_PAIR_COUNT = 2000;
    static unsigned count;
    char text[256];

    count++;
    snprintf(text, sizeof text, "%0*u", (int)(count % 200), count);
    put_pair("tick", text);
    put_pair("tock", text);
    if (count % 64 == 0 && numbered_pair_count < MAX_PAIR_COUNT)
        add_numbered_pair();
    return count % BURST_LENGTH == 0;
}

static void corrupt_pairs(void)
{
    struct pshm_name *names[4];
    char offsets[128] = "";

    for (unsigned i = 0; i < 4; i++) {
        char text[8];
        struct pshm_key key;

        snprintf(text, sizeof text, "key-%u", i);
        struct pshm_hashed_string name = pshm_hash_string(text);
        if (!pairs ||
            pshm_search_dictionary(pshm_writer_get_mapping(writer), pairs->index, &name, &key) < 0)
            errx(2, "a corrupt job needs --pairs 4 or more");
        names[i] = (struct pshm_name *)(key.text - offsetof(struct pshm_name, text));
        snprintf(offsets + strlen(offsets), 24, "%" PRIu64 " ", key.offset);
    }
    names[0]->value = UINT32_MAX;
    names[1]->value--;
    names[2]->text[0] = 'K';
    names[3]->length--;
    setenv("PAIR_OFFSETS", offsets, 1);
}

static bool authorize_client(void *refusing, const struct pshm_attach_request *)
{
    return !*(bool *)refusing;
}

static int serve_until_exit(char **command, int listener_fd, const char *state)
{
    bool busy = strcmp(state, "busy") == 0;
    bool refusing = strcmp(state, "refusing") == 0;
    pid_t child = fork();
    int status;

    if (child == 0)
        execvp(command[0], command);
    if (child <= 0)
        err(EXIT_FAILURE, "%s", command[0]);
    do {
        int timeout_ms = busy ? 0 : 10;

        if (busy)
            increment_tick(pshm_writer_get_mapping(writer)->rank_count);
        if (busy && pairs && update_pairs())
            timeout_ms = 5;
        poll(&(struct pollfd){.fd = listener_fd, .events = POLLIN}, 1, timeout_ms);
        pshm_attach_serve(listener_fd, pshm_writer_get_fd(writer), authorize_client, &refusing);
    } while (waitpid(child, &status, WNOHANG) == 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    bool has_pairs = argc > 2 && strcmp(argv[1], "--pairs") == 0;
    unsigned pair_count = has_pairs ? (unsigned)strtoul(argv[2], nullptr, 10) : 0;

    if (has_pairs) {
        argc -= 2;
        argv += 2;
    }
    if (argc < 7)
        errx(2, "%s", usage);

    struct pshm_identity identity = {
        .nspace = argv[1],
        .pmix_version = "none",
        .bfrops_module = "none",
        .rank_count = (uint32_t)strtoul(argv[2], nullptr, 10),
        .node_count = (uint32_t)strtoul(argv[3], nullptr, 10),
    };
    struct pshm_attach_address name = pshm_attach_make_address((uint64_t)getpid(), identity.nspace);
    int listener_fd = pshm_attach_listen(name.text, &error);

    if (listener_fd < 0 ||
        pshm_writer_create(&identity, &(struct pshm_writer_options){}, &error, &writer) < 0)
        errx(EXIT_FAILURE, "%s", error.text);
    fill_segment(identity.rank_count, identity.node_count, (uint32_t)strtoul(argv[4], nullptr, 10));
    increment_tick(identity.rank_count);
    if (has_pairs)
        fill_pairs(pair_count);
    if (strcmp(argv[5], "corrupt") == 0)
        corrupt_pairs();
    setenv(PSHM_ENV_ATTACH_SOCKET, name.text, 1);
    return serve_until_exit(argv + 6, listener_fd, argv[5]);
}
