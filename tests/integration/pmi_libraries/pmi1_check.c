/* Usage: pmi1-check exchange|all|abort|spawn SERVER */
#include "pmi/client/include/pmi.h"
#include "tests/integration/pmi_libraries/check.h"

static enum server server;
static int rank, size;
static char kvs[256];
static char value[1025];

static void check_exchange(const char *prefix)
{
    CHECK_OK(PMI_KVS_Put(kvs, make_text("key", rank).bytes, make_text(prefix, rank).bytes));
    CHECK_OK(PMI_KVS_Commit(kvs));
    CHECK_OK(PMI_Barrier());
    for (int peer = 0; peer < size; peer++) {
        CHECK_OK(PMI_KVS_Get(kvs, make_text("key", peer).bytes, value, sizeof(value)));
        CHECK_STRING(value, make_text(prefix, peer).bytes);
    }
    CHECK_OK(PMI_Barrier());
}

static void check_job(void)
{
    int number;
    int ranks[64];

    CHECK_OK(PMI_Get_appnum(&number));
    CHECK_INT(number, server == SERVER_SINGLETON ? -1 : 0);
    CHECK_OK(PMI_Get_universe_size(&number));
    CHECK_INT(number, server == SERVER_HYDRA ? -1 : size);
    CHECK_OK(PMI_KVS_Get_name_length_max(&number));
    CHECK_INT(number, sizeof(kvs));
    CHECK_OK(PMI_Get_id_length_max(&number));
    CHECK_OK(PMI_Get_id(value, number));
    CHECK_STRING(value, kvs);
    CHECK_OK(PMI_Get_kvs_domain_id(value, number));
    CHECK_STRING(value, kvs);
    CHECK_INT(PMI_Get_id(value, 2), PMI_ERR_INVALID_LENGTH);
    CHECK_INT(PMI_Get_size(nullptr), PMI_ERR_INVALID_ARG);

    CHECK_OK(PMI_Get_clique_size(&number));
    CHECK_INT(PMI_Get_clique_ranks(ranks, number - 1), PMI_ERR_INVALID_LENGTH);
    CHECK_OK(PMI_Get_clique_ranks(ranks, countof(ranks)));
    printf("rank %d has the clique", rank);
    for (int i = 0; i < number; i++)
        printf(" %d", ranks[i]);
    printf("\n");
}

/* `kvs_name` has `expected_count` pairs, whose values follow from their keys. */
static void check_iteration(const char *kvs_name, int expected_count)
{
    char key[64];
    unsigned seen_mask = 0;
    int count = 0;

    CHECK_OK(PMI_KVS_Iter_first(kvs_name, key, sizeof(key), value, sizeof(value)));
    for (; key[0]; count++) {
        int index = (int)strtol(key + strlen("key-"), nullptr, 10);

        CHECK_STRING(value, make_text("value", index).bytes);
        seen_mask |= 1U << index;
        CHECK_OK(PMI_KVS_Iter_next(kvs_name, key, sizeof(key), value, sizeof(value)));
    }
    CHECK_INT(count, expected_count);
    CHECK_INT((int)seen_mask, (1 << expected_count) - 1);
    CHECK_OK(PMI_KVS_Iter_next(kvs_name, key, sizeof(key), value, sizeof(value)));
    CHECK_STRING(key, "");
}

static void check_spaces(void)
{
    char name[256];

    if (server == SERVER_SEGMENT || server == SERVER_SINGLETON)
        check_iteration(kvs, size);
    else
        CHECK_INT(PMI_KVS_Iter_first(kvs, name, sizeof(name), value, sizeof(value)), PMI_FAIL);
    CHECK_OK(PMI_Barrier());

    CHECK_INT(PMI_KVS_Create(name, 2), PMI_ERR_INVALID_LENGTH);
    CHECK_OK(PMI_KVS_Create(name, sizeof(name)));
    check_iteration(name, 0);
    for (int i = 0; i < 20; i++)
        CHECK_OK(PMI_KVS_Put(name, make_text("key", i).bytes, make_text("value", i).bytes));
    check_iteration(name, 20);
    CHECK_INT(PMI_KVS_Get(name, "absent", value, sizeof(value)), PMI_ERR_INVALID_KEY);
    CHECK_INT(PMI_KVS_Get(kvs, "key-19", value, sizeof(value)), PMI_ERR_INVALID_KEY);
    CHECK_OK(PMI_KVS_Destroy(name));
    CHECK_INT(PMI_KVS_Get(name, "key-0", value, sizeof(value)), PMI_ERR_INVALID_KVS);
    CHECK_INT(PMI_KVS_Put(name, "key-0", "v"), PMI_ERR_INVALID_KVS);
    CHECK_INT(PMI_KVS_Destroy(name), PMI_ERR_INVALID_ARG);
}

static void check_limits(void)
{
    int key_size, value_size;

    CHECK_OK(PMI_KVS_Get_key_length_max(&key_size));
    CHECK_OK(PMI_KVS_Get_value_length_max(&value_size));
    CHECK_INT(key_size, 64);
    CHECK_INT(value_size, server == SERVER_HYDRA ? 932 - (int)strlen(kvs) : 1024);

    const struct text long_key = make_long_text(key_size - 1);
    const struct text long_value = make_long_text(value_size - 1);
    if (rank == 0)
        CHECK_OK(PMI_KVS_Put(kvs, long_key.bytes, long_value.bytes));
    CHECK_INT(PMI_KVS_Put(kvs, make_long_text(65).bytes, "v"), PMI_ERR_INVALID_KEY_LENGTH);
    CHECK_INT(PMI_KVS_Put(kvs, "k", make_long_text(1025).bytes), PMI_ERR_INVALID_VAL_LENGTH);
    CHECK_INT(PMI_KVS_Put(kvs, nullptr, "v"), PMI_ERR_INVALID_KEY);
    CHECK_INT(PMI_KVS_Put(kvs, "k", nullptr), PMI_ERR_INVALID_VAL);
    CHECK_OK(PMI_Barrier());
    CHECK_OK(PMI_KVS_Get(kvs, long_key.bytes, value, value_size));
    CHECK_STRING(value, long_value.bytes);
    CHECK_INT(PMI_KVS_Get(kvs, long_key.bytes, value, value_size - 1), PMI_ERR_INVALID_LENGTH);
    CHECK_INT(PMI_KVS_Get(kvs, nullptr, value, value_size), PMI_ERR_INVALID_KEY);
}

static void check_special_values(void)
{
    for (int i = 0; i < (int)countof(special_values); i++) {
        const struct text key = make_text("special", i);
        bool is_refused = server == SERVER_HYDRA &&
                          (strpbrk(special_values[i], " \n\\") || !special_values[i][0]);

        if (rank == 0)
            CHECK_INT(PMI_KVS_Put(kvs, key.bytes, special_values[i]),
                      is_refused ? PMI_ERR_INVALID_VAL : PMI_SUCCESS);
        CHECK_OK(PMI_Barrier());
        CHECK_INT(PMI_KVS_Get(kvs, key.bytes, value, sizeof(value)),
                  is_refused ? PMI_ERR_INVALID_KEY : PMI_SUCCESS);
        if (!is_refused)
            CHECK_STRING(value, special_values[i]);
    }
}

static void check_names(void)
{
    const struct text service = make_text("service", rank);
    int peer = (rank + 1) % size;

    CHECK_OK(PMI_Publish_name(service.bytes, make_text("port", rank).bytes));
    CHECK_OK(PMI_Barrier());
    CHECK_OK(PMI_Lookup_name(make_text("service", peer).bytes, value));
    CHECK_STRING(value, make_text("port", peer).bytes);
    CHECK_OK(PMI_Barrier());
    CHECK_OK(PMI_Unpublish_name(service.bytes));
    CHECK_INT(PMI_Lookup_name(service.bytes, value), PMI_FAIL);
}

static void check_options(void)
{
    char *options[] = {(char[]){"PMI_A=1"}, (char[]){"PMI_B=x=y"}, (char[]){"other=2"}};
    char *arguments[] = {(char[]){"program"}, (char[]){"-a"}, (char[]){"-b"}, (char[]){"2"},
                         (char[]){"extra"}};
    char **argv = arguments;
    PMI_keyval_t *pairs;
    int parsed_count, count;

    CHECK_OK(PMI_Parse_option(countof(options), options, &parsed_count, &pairs, &count));
    CHECK_INT(parsed_count, 2);
    CHECK_INT(count, 2);
    CHECK_STRING(pairs[1].key, "PMI_B");
    CHECK_STRING(pairs[1].val, "x=y");
    CHECK_OK(PMI_Free_keyvals(pairs, count));

    CHECK_INT(PMI_Args_to_keyval(&(int){5}, (char *(*)[])argv, &pairs, &count),
              PMI_ERR_INVALID_ARG);
    CHECK_OK(PMI_Args_to_keyval(&(int){4}, (char *(*)[])argv, &pairs, &count));
    CHECK_INT(count, 3);
    CHECK_INT(!pairs[0].key && !pairs[1].val, true);
    CHECK_STRING(pairs[0].val, "program");
    CHECK_STRING(pairs[2].key, "-b");
    CHECK_STRING(pairs[2].val, "2");
    CHECK_OK(PMI_Free_keyvals(pairs, count));
    CHECK_OK(PMI_Get_options(value, &(int){sizeof(value)}));
    CHECK_STRING(value, "");
}

static void check_spawn(const char *program)
{
    const char *arguments[] = {"spawn", "hydra", nullptr};
    const PMI_keyval_t preput = {(char[]){"parent"}, (char[]){"value"}};
    int errors[2] = {1, 1};
    int status = PMI_Spawn_multiple(2, (const char *[]){program, program},
                                    (const char **[]){arguments, arguments}, (int[]){1, 1}, nullptr,
                                    nullptr, 1, &preput, errors);

    CHECK_INT(status, server == SERVER_HYDRA ? PMI_SUCCESS : PMI_FAIL);
    if (status == PMI_SUCCESS)
        CHECK_INT(errors[0] | errors[1], 0);
}

int main(int argc, char **argv)
{
    int is_spawned, is_initialized;

    if (argc != 3)
        errx(2, "expected a scenario and a server");
    setlinebuf(stdout);
    server = parse_server(argv[2]);
    CHECK_INT(PMI_Get_rank(&rank), PMI_ERR_INIT);
    CHECK_INT(PMI_Barrier(), PMI_ERR_INIT);
    CHECK_OK(PMI_Init(&is_spawned));
    CHECK_OK(PMI_Init(&is_spawned));
    CHECK_OK(PMI_Initialized(&is_initialized));
    CHECK_INT(is_initialized, PMI_TRUE);
    CHECK_OK(PMI_Get_rank(&rank));
    CHECK_OK(PMI_Get_size(&size));
    CHECK_OK(PMI_KVS_Get_my_name(kvs, sizeof(kvs)));

    if (strcmp(argv[1], "abort") == 0) {
        if (rank == size - 1)
            (void)PMI_Abort(7, "a reason; with spaces");
        (void)PMI_Barrier();
        pause();
    }
    check_exchange(strcmp(argv[1], "all") == 0 ? "value" : "pmi1");
    if (is_spawned) {
        CHECK_OK(PMI_KVS_Get(kvs, "parent", value, sizeof(value)));
        CHECK_STRING(value, "value");
    } else if (strcmp(argv[1], "spawn") == 0) {
        check_spawn(argv[0]);
    } else if (strcmp(argv[1], "all") == 0) {
        check_job();
        check_spaces();
        check_limits();
        check_special_values();
        check_names();
        check_options();
    }
    CHECK_OK(PMI_Finalize());
    CHECK_OK(PMI_Initialized(&is_initialized));
    CHECK_INT(is_initialized, PMI_FALSE);
    CHECK_INT(PMI_KVS_Get(kvs, "key-0", value, sizeof(value)), PMI_ERR_INIT);
    printf("pmi1: %srank %d of %d ok\n", is_spawned ? "spawned " : "", rank, size);
}
