/* PMI-1 and PMI-2: the codecs, the requests to a live service, and the result of an exchange. */
#include <stdcountof.h>
#include <sys/socket.h>

#include "shmem/reader/pairs.h"
#include "tests/fuzz/target.h"
#include "tests/support/support.h"
#include "tests/unit/gds/harness.h"
#include "tests/unit/pmi/cluster.h"

#define INIT "cmd=init pmi_version=2\n"

typedef bool parse_fn(char *bytes, size_t size, struct pshm_pmi_message *message);

static void require_round_trip(const struct pshm_pmi_message *message, parse_fn *parse)
{
    char bytes[PSHM_PMI_MAX_MESSAGE_SIZE];
    size_t size = pshm_pmi_format_message(message, bytes);
    struct pshm_pmi_message parsed;

    REQUIRE(size > 0 && pshm_pmi_find_message(bytes, size) == (ssize_t)size);
    REQUIRE(pshm_pmi_has_command(bytes, size, "init") == (strcmp(message->command, "init") == 0));
    REQUIRE(parse(bytes, size, &parsed));
    REQUIRE(parsed.version == message->version && strcmp(parsed.command, message->command) == 0);
    for (size_t i = 0; i < PSHM_PMI_MAX_FIELD_COUNT; i++) {
        const struct pshm_pmi_field *expected = &message->fields[i];

        REQUIRE(!parsed.fields[i].name == !expected->name);
        REQUIRE(!expected->name || (strcmp(parsed.fields[i].name, expected->name) == 0 &&
                                    strcmp(parsed.fields[i].value, expected->value) == 0));
    }
}

static bool parse_copy(const uint8_t *bytes, size_t size, parse_fn *parse)
{
    PSHM_AUTO_FREE char *copy = memcpy(allocate_zeroed(size, 1), bytes, size);
    struct pshm_pmi_message message;

    if (!parse(copy, size, &message))
        return false;
    /* The multiline format is only parsed. */
    if (bytes[0] != 'm')
        require_round_trip(&message, parse);
    return true;
}

static bool run_message(const uint8_t *bytes, size_t size)
{
    ssize_t message_size = pshm_pmi_find_message((const char *)bytes, size);

    if (message_size <= 0)
        return false;
    REQUIRE((size_t)message_size <= size && (size_t)message_size <= PSHM_PMI_MAX_MESSAGE_SIZE);
    REQUIRE(pshm_pmi_find_message((const char *)bytes, (size_t)message_size - 1) == 0);
    (void)parse_copy(bytes, (size_t)message_size, pshm_pmi_parse_reply);
    return parse_copy(bytes, (size_t)message_size, pshm_pmi_parse_request);
}

static void make_message_seeds(emit_fn *emit)
{
    static const char *const samples[] = {
        INIT,
        "cmd=put kvsname=5.0 key=k value=a b=c;\n",
        "mcmd=spawn\nnprocs=1\nexecname=a b\nendcmd\n",
        "32    cmd=kvs-put;key=k;value=;;a=b;;;",
        "     9cmd=init;",
    };
    for (size_t i = 0; i < countof(samples); i++)
        emit(samples[i], strlen(samples[i]));
}

const struct target pmi_message_target = {"pmi-message", run_message, make_message_seeds};

/* Ranks 0 and 1 are on node 0, and rank 2 is on node 1. */
constexpr uint32_t RANK_COUNT = 3;

static void start_small_cluster(void)
{
    start_cluster((struct cluster_options){
        .node_count = 2,
        .rank_count = RANK_COUNT,
        .limits = {.pair_count = 8, .pair_bytes = 1500, .staged_bytes = 1200, .name_count = 2},
    });
}

static void send_to_rank(uint32_t rank, const void *bytes, size_t size)
{
    (void)send(cluster.client_fds[rank], bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    run_cluster();
}

/* Requires that the service has sent valid replies. Returns whether all report success. */
static bool drain_replies(uint32_t rank)
{
    static char bytes[2 * PSHM_PMI_MAX_MESSAGE_SIZE];
    size_t size = 0;
    bool is_successful = true;

    for (ssize_t added; (added = recv(cluster.client_fds[rank], bytes + size, sizeof(bytes) - size,
                                      MSG_DONTWAIT)) > 0;
         run_cluster()) {
        char *next = bytes;
        ssize_t reply_size;

        size += (size_t)added;
        for (; (reply_size = pshm_pmi_find_message(next, size)) > 0;
             next += reply_size, size -= (size_t)reply_size) {
            struct pshm_pmi_message reply;

            REQUIRE(pshm_pmi_parse_reply(next, (size_t)reply_size, &reply));

            const char *status = pshm_pmi_get_field(&reply, "rc");
            REQUIRE(status);
            is_successful &= strcmp(status, "0") == 0;
        }
        REQUIRE(reply_size == 0);
        memmove(bytes, next, size);
    }
    REQUIRE(size == 0);
    return is_successful;
}

/* Control bytes in a stream. Bytes 1 to RANK_COUNT select the rank that sends what follows. */
enum control_byte {
    CONTROL_RECONNECT = RANK_COUNT + 1,
    CONTROL_ADVANCE_TIME
};

static bool run_stream(const uint8_t *bytes, size_t size)
{
    uint32_t rank = 0;
    size_t start = 0;
    bool is_successful = true;

    start_small_cluster();
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == 0 || bytes[i] > CONTROL_ADVANCE_TIME)
            continue;
        send_to_rank(rank, bytes + start, i - start);
        start = i + 1;
        if (bytes[i] == CONTROL_ADVANCE_TIME) {
            advance_seconds(4);
        } else if (bytes[i] == CONTROL_RECONNECT) {
            close_client(rank);
            cluster.client_fds[rank] = connect_rank(rank);
        } else {
            rank = bytes[i] - 1U;
        }
    }
    if (start < size)
        send_to_rank(rank, bytes + start, size - start);
    for (rank = 0; rank < RANK_COUNT; rank++)
        is_successful &= drain_replies(rank);
    REQUIRE(cluster.abort_count <= cluster.options.node_count);
    stop_cluster();
    return is_successful;
}

#define ON_EACH_RANK(request) "\1" request "\2" request "\3" request

static void make_stream_seeds(emit_fn *emit)
{
    static const char *const samples[] = {
        ON_EACH_RANK(INIT "cmd=put key=k value=a b\ncmd=barrier_in\n\5"
                          "cmd=get key=k\n"),
        ON_EACH_RANK(INIT "34    cmd=ring;ring-left=l;ring-right=r;"),
        INIT "37    cmd=info-getnodeattr;key=k;wait=TRUE;\2" INIT
             "35    cmd=info-putnodeattr;key=k;value=v;13    cmd=finalize;\4" INIT,
        INIT "cmd=publish_name service=s port=p\n23    cmd=name-lookup;name=s;"
             "cmd=unpublish_name service=s\ncmd=abort exitcode=2\n",
        INIT "21    cmd=fullinit;thrid=1;37    cmd=info-getjobattr;key=universeSize;"
             "cmd=get_maxes\nmcmd=spawn\ntotspawns=2\nspawnssofar=1\nendcmd\n",
    };
    for (size_t i = 0; i < countof(samples); i++)
        emit(samples[i], strlen(samples[i]));
}

const struct target pmi_stream_target = {"pmi-stream", run_stream, make_stream_seeds};

/* Makes rank 2, and so node 1, wait for an exchange. */
static struct node *start_exchange(const char *requests)
{
    start_small_cluster();
    send_to_rank(2, requests, strlen(requests));
    REQUIRE(get_node(2)->part);
    return get_node(2);
}

static bool run_exchange(const uint8_t *bytes, size_t size)
{
    struct node *node = start_exchange(INIT "cmd=barrier_in\n");
    char value[PSHM_PMI_MAX_VALUE_LENGTH + 1];

    harness_take_warning();
    complete_exchange(node, size > 0 ? (const char *)bytes : "", size);
    run_cluster();

    bool is_accepted = cluster.abort_count == 0;
    REQUIRE(is_accepted == drain_replies(2) && is_accepted == !harness_take_warning());

    ssize_t length = pshm_get_pair(node->service->mapping, "k", value, sizeof(value));
    REQUIRE(length == -ENOENT || (length >= 0 && (size_t)length == strlen(value)));
    stop_cluster();
    return is_accepted;
}

static void make_exchange_seeds(emit_fn *emit)
{
    static const char *const samples[] = {
        INIT "cmd=put key=k value=first\ncmd=put key=k value=second\n"
             "cmd=publish_name service=s port=p\ncmd=unpublish_name service=s\ncmd=barrier_in\n",
        INIT "34    cmd=ring;ring-left=l;ring-right=r;",
    };
    for (size_t i = 0; i < countof(samples); i++) {
        const struct node *node = start_exchange(samples[i]);
        size_t size = 2 * node->part_size;
        PSHM_AUTO_FREE char *result = allocate_zeroed(size, 1);

        memcpy(mempcpy(result, node->part, node->part_size), node->part, node->part_size);
        stop_cluster();
        emit(result, size);
    }
}

const struct target pmi_exchange_target = {"pmi-exchange", run_exchange, make_exchange_seeds};
