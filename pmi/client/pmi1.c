/* libpmi: the session, the job, the name service and spawn. */
#include <stdlib.h>

#include "pmi/client/api.h"
#include "pmi/client/clique.h"
#include "pmi/client/pmi1_kvs.h"
#include "pmi/client/requests.h"
#include "pmi/client/spawn.h"

/* PMI_Lookup_name() is given no length. This is MPICH's MPI_MAX_PORT_NAME. */
constexpr int PORT_CAPACITY = 256;

static int check_output(const struct pshm_session *session, const int *output)
{
    if (!session)
        return PMI_ERR_INIT;
    return output ? PMI_SUCCESS : PMI_ERR_INVALID_ARG;
}

int PMI_Init(int *spawned)
{
    if (!spawned)
        return PMI_ERR_INVALID_ARG;

    int status = pshm_session_init(1);
    const struct pshm_session *session = pshm_get_session();
    *spawned = session && session->is_spawned;
    return status;
}

int PMI_Initialized(PMI_BOOL *initialized)
{
    if (!initialized)
        return PMI_ERR_INVALID_ARG;
    *initialized = pshm_get_session() != nullptr;
    return PMI_SUCCESS;
}

int PMI_Finalize(void)
{
    pshm_destroy_private_spaces();
    return pshm_session_finalize();
}

int PMI_Abort(int exit_code, const char *message)
{
    pshm_session_abort(true, exit_code, message);
}

int PMI_Get_size(int *size)
{
    const struct pshm_session *session = pshm_get_session();
    int status = check_output(session, size);

    if (status == PMI_SUCCESS)
        *size = session->size;
    return status;
}

int PMI_Get_rank(int *rank)
{
    const struct pshm_session *session = pshm_get_session();
    int status = check_output(session, rank);

    if (status == PMI_SUCCESS)
        *rank = session->rank;
    return status;
}

int PMI_Get_appnum(int *appnum)
{
    const struct pshm_session *session = pshm_get_session();
    int status = check_output(session, appnum);

    if (status == PMI_SUCCESS)
        *appnum = session->appnum;
    return status;
}

int PMI_Get_universe_size(int *size)
{
    const struct pshm_session *session = pshm_get_session();
    struct pshm_reply reply;
    int status = PMI_Get_size(size);

    if (status != PMI_SUCCESS || !session || session->version != 1)
        return status;
    status = pshm_session_call((struct pshm_command){nullptr, "get_universe_size", "universe_size"},
                               PSHM_FIELDS(), &reply);
    if (status == PMI_SUCCESS)
        *size = pshm_get_int_field(&reply, "size", *size);
    return status;
}

int PMI_Get_id(char *id, int length)
{
    return PMI_KVS_Get_my_name(id, length);
}

int PMI_Get_kvs_domain_id(char *id, int length)
{
    return PMI_KVS_Get_my_name(id, length);
}

int PMI_Get_id_length_max(int *length)
{
    return PMI_KVS_Get_name_length_max(length);
}

/* Returns the size of the clique, or -1. A server omits a mapping that does not fit a value. */
static int find_clique(const struct pshm_session *session, int ranks[], int capacity)
{
    char mapping[PSHM_PMI_MAX_VALUE_LENGTH + 1];
    struct pshm_buffer buffer = {.text = mapping, .capacity = sizeof(mapping)};

    if (pshm_request_get(nullptr, PSHM_PMI_PROCESS_MAPPING, &buffer) == PMI_SUCCESS)
        return pshm_find_clique(mapping, session->rank, session->size, ranks, capacity);
    if (session->server.kind == PSHM_SERVER_FOREIGN)
        return -1;
    return pshm_parse_int_list(getenv("SLURM_GTIDS") ?: "", ranks, capacity);
}

int PMI_Get_clique_size(int *size)
{
    const struct pshm_session *session = pshm_get_session();
    int status = check_output(session, size);

    if (status != PMI_SUCCESS)
        return status;
    *size = find_clique(session, nullptr, 0);
    return *size < 0 ? PMI_FAIL : PMI_SUCCESS;
}

int PMI_Get_clique_ranks(int *ranks, int length)
{
    const struct pshm_session *session = pshm_get_session();
    int status = check_output(session, ranks);

    if (status != PMI_SUCCESS)
        return status;

    int count = find_clique(session, ranks, length);
    if (count < 0)
        return PMI_FAIL;
    return count <= length ? PMI_SUCCESS : PMI_ERR_INVALID_LENGTH;
}

int PMI_Barrier(void)
{
    return pshm_request_fence();
}

static int convert_status(int status)
{
    return status == PSHM_NOT_FOUND ? PMI_FAIL : status;
}

int PMI_Publish_name(const char *service, const char *port)
{
    return pshm_request_publish(service, port);
}

int PMI_Unpublish_name(const char *service)
{
    return convert_status(pshm_request_unpublish(service));
}

int PMI_Lookup_name(const char *service, char *port)
{
    struct pshm_buffer buffer = {.text = port, .capacity = PORT_CAPACITY};

    return port ? convert_status(pshm_request_lookup(service, &buffer)) : PMI_ERR_INVALID_ARG;
}

/* `names` are those of the fields for the count, a key and a value. */
static void add_pairs(struct pshm_spawn *spawn, const char *const names[static 3], int count,
                      const PMI_keyval_t pairs[])
{
    pshm_spawn_add_int(spawn, names[0], pairs ? count : 0);
    for (int i = 0; pairs && i < count; i++) {
        pshm_spawn_add_string(spawn, names[1], i, pairs[i].key);
        pshm_spawn_add_string(spawn, names[2], i, pairs[i].val);
    }
}

int PMI_Spawn_multiple(int count, const char *commands[], const char **argvs[],
                       const int process_counts[], const int info_counts[],
                       const PMI_keyval_t *infos[], int preput_count, const PMI_keyval_t preputs[],
                       int errors[])
{
    struct pshm_spawn spawn;
    struct pshm_reply reply;
    int status =
        count > 0 && commands && process_counts ? pshm_spawn_start(&spawn) : PMI_ERR_INVALID_ARG;

    if (status != PMI_SUCCESS)
        return status;
    for (int i = 0; i < count; i++) {
        int argument_count = 0;

        pshm_spawn_add_string(&spawn, "mcmd", -1, "spawn");
        pshm_spawn_add_int(&spawn, "nprocs", process_counts[i]);
        pshm_spawn_add_string(&spawn, "execname", -1, commands[i]);
        pshm_spawn_add_int(&spawn, "totspawns", count);
        pshm_spawn_add_int(&spawn, "spawnssofar", i + 1);
        for (; argvs && argvs[i] && argvs[i][argument_count]; argument_count++)
            pshm_spawn_add_string(&spawn, "arg", argument_count + 1, argvs[i][argument_count]);
        pshm_spawn_add_int(&spawn, "argcnt", argument_count);
        add_pairs(&spawn, (const char *[]){"preput_num", "preput_key_", "preput_val_"},
                  preput_count, preputs);
        add_pairs(&spawn, (const char *[]){"info_num", "info_key_", "info_val_"},
                  info_counts ? info_counts[i] : 0, infos ? infos[i] : nullptr);
        (void)fputs("endcmd\n", spawn.stream);
    }
    return pshm_spawn_finish(&spawn, count, process_counts, errors, &reply);
}
