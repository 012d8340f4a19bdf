/* libpmi2. */
#include <stdio.h>

#include "pmi/client/api.h"
#include "pmi/client/clique.h"
#include "pmi/client/requests.h"
#include "pmi/client/spawn.h"

#define GET_NODE_ATTRIBUTE "info-getnodeattr"
#define GET_JOB_ATTRIBUTE "info-getjobattr"

static int convert_status(int status)
{
    return status == PSHM_NOT_FOUND ? PMI2_ERR_OTHER : status;
}

static int call_server(const char *command, const struct pshm_pmi_field fields[],
                       struct pshm_reply *reply)
{
    return pshm_session_call((struct pshm_command){.pmi2_name = command}, fields, reply);
}

static void set_optional(int *output, int value)
{
    if (output)
        *output = value;
}

int PMI2_Init(int *spawned, int *size, int *rank, int *appnum)
{
    int status = pshm_session_init(2);
    const struct pshm_session *session = pshm_get_session();

    if (session) {
        set_optional(spawned, session->is_spawned);
        set_optional(size, session->size);
        set_optional(rank, session->rank);
        set_optional(appnum, session->appnum);
    }
    return status;
}

int PMI2_Initialized(void)
{
    return pshm_get_session() != nullptr;
}

int PMI2_Finalize(void)
{
    return pshm_session_finalize();
}

/* Slurm's library exits with `is_world`. An abort is never a success here. */
int PMI2_Abort(int is_world, const char *message)
{
    pshm_session_abort(is_world != 0, is_world & 0xff ?: 1, message);
}

int PMI2_Job_GetId(char *job_id, int length)
{
    const struct pshm_session *session = pshm_get_session();

    return session ? pshm_copy_result(job_id, length, session->job_id) : PMI2_ERR_INIT;
}

int PMI2_Job_GetRank(int *rank)
{
    const struct pshm_session *session = pshm_get_session();

    if (!session || !rank)
        return session ? PMI2_ERR_INVALID_ARG : PMI2_ERR_INIT;
    *rank = session->rank;
    return PMI2_SUCCESS;
}

int PMI2_Info_GetSize(int *size)
{
    const struct pshm_session *session = pshm_get_session();

    if (!session || !size)
        return session ? PMI2_ERR_INVALID_ARG : PMI2_ERR_INIT;
    *size = session->size;
    return PMI2_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the ABI
int PMI2_Job_Spawn(int count, const char *commands[], int argcs[], const char **argvs[],
                   const int process_counts[], const int info_counts[],
                   const struct MPID_Info *infos[], int preput_count,
                   const struct MPID_Info *preputs[], char *job_id, int job_id_length, int errors[])
{
    struct pshm_spawn spawn;
    struct pshm_reply reply;
    int status = count > 0 && commands && process_counts && (preputs || preput_count == 0)
                     ? pshm_spawn_start(&spawn)
                     : PMI2_ERR_INVALID_ARG;

    if (status != PMI2_SUCCESS)
        return status;
    pshm_spawn_add_int(&spawn, "ncmds", count);
    pshm_spawn_add_int(&spawn, "preputcount", preput_count);
    for (int i = 0; i < preput_count; i++) {
        pshm_spawn_add_string(&spawn, "ppkey", i, preputs[i]->key);
        pshm_spawn_add_string(&spawn, "ppval", i, preputs[i]->value);
    }
    for (int i = 0; i < count; i++) {
        int argument_count = argcs && argvs ? argcs[i] : 0;
        int info_count = info_counts && infos ? info_counts[i] : 0;

        pshm_spawn_add_string(&spawn, "subcmd", -1, commands[i]);
        pshm_spawn_add_int(&spawn, "maxprocs", process_counts[i]);
        pshm_spawn_add_int(&spawn, "argc", argument_count);
        for (int j = 0; j < argument_count; j++)
            pshm_spawn_add_string(&spawn, "argv", j, argvs[i][j]);
        pshm_spawn_add_int(&spawn, "infokeycount", info_count);
        for (int j = 0; j < info_count; j++) {
            pshm_spawn_add_string(&spawn, "infokey", j, infos[i][j].key);
            pshm_spawn_add_string(&spawn, "infoval", j, infos[i][j].value);
        }
    }
    status = pshm_spawn_finish(&spawn, count, process_counts, errors, &reply);
    if (status != PMI2_SUCCESS || !job_id || job_id_length < 1)
        return status;
    return pshm_copy_result(job_id, job_id_length,
                            pshm_pmi_get_field(&reply.message, "jobid") ?: "");
}

/* Slurm's mpi/pmi2 never replies to these. Copying the other job's pairs is not implemented. */
static int call_with_job(const char *command, const char *job_id)
{
    const struct pshm_session *session = pshm_get_session();
    struct pshm_reply reply;

    if (!session)
        return PMI2_ERR_INIT;
    if (pshm_check_value(job_id) != PMI2_SUCCESS)
        return PMI2_ERR_INVALID_ARG;
    if (session->server.kind == PSHM_SERVER_SLURM)
        return PMI2_ERR_OTHER;
    return call_server(command, PSHM_FIELDS({"jobid", job_id}), &reply)
               ?: (pshm_pmi_is_field_true(&reply.message, "kvscopy") ? PMI2_ERR_OTHER
                                                                     : PMI2_SUCCESS);
}

int PMI2_Job_Connect(const char *job_id, PMI2_Connect_comm_t *)
{
    return call_with_job("job-connect", job_id);
}

int PMI2_Job_Disconnect(const char *job_id)
{
    return call_with_job("job-disconnect", job_id);
}

int PMI2_KVS_Put(const char *key, const char *value)
{
    return pshm_request_put(key, value);
}

int PMI2_KVS_Fence(void)
{
    return pshm_request_fence();
}

int PMI2_KVS_Get(const char *job_id, int, const char *key, char *value, int length,
                 int *value_length)
{
    struct pshm_buffer buffer = {.text = value, .capacity = length};
    int status = pshm_check_buffer(value, length) ?: pshm_request_get(job_id, key, &buffer);
    bool is_truncated = status == PMI2_ERR_INVALID_LENGTH && buffer.length > 0;

    if (status != PMI2_SUCCESS && !is_truncated)
        return convert_status(status);
    set_optional(value_length, is_truncated ? -buffer.length : buffer.length);
    return PMI2_SUCCESS;
}

struct ring_key {
    char text[PSHM_PMI_MAX_KEY_LENGTH];
};

static struct ring_key make_ring_key(unsigned round, int rank)
{
    struct ring_key key;

    (void)snprintf(key.text, sizeof(key.text), "pmix-shm-ring-%u-%d", round, rank);
    return key;
}

/* For a server that lacks the command. */
static int emulate_ring(const struct pshm_session *session, const char *value,
                        struct pshm_buffer *left, struct pshm_buffer *right)
{
    static _Atomic unsigned round_count;
    unsigned round = round_count++;
    int rank = session->rank;

    return pshm_request_put(make_ring_key(round, rank).text, value)
               ?: pshm_request_fence()
               ?: pshm_request_get(nullptr, make_ring_key(round, (rank ?: session->size) - 1).text, left)
               ?: pshm_request_get(nullptr, make_ring_key(round, (rank + 1) % session->size).text, right);
}

int PMIX_Ring(const char *value, int *index, int *size, char *left, char *right, int length)
{
    const struct pshm_session *session = pshm_get_session();
    struct pshm_buffer left_buffer = {.text = left, .capacity = length};
    struct pshm_buffer right_buffer = {.text = right, .capacity = length};
    struct pshm_reply reply;

    if (!session || !index || !size)
        return session ? PMI2_ERR_INVALID_ARG : PMI2_ERR_INIT;

    int status = pshm_check_value(value) ?: pshm_check_buffer(left, length) ?: pshm_check_buffer(right, length);
    if (status != PMI2_SUCCESS)
        return status;
    *index = session->rank;
    *size = session->size;
    if (session->server.kind == PSHM_SERVER_NONE)
        return pshm_buffer_set(&left_buffer, value) ?: pshm_buffer_set(&right_buffer, value);
    if (session->server.kind == PSHM_SERVER_FOREIGN)
        return convert_status(emulate_ring(session, value, &left_buffer, &right_buffer));

    status = call_server(
        "ring", PSHM_FIELDS({"ring-count", "1"}, {"ring-left", value}, {"ring-right", value}),
        &reply);
    if (status != PMI2_SUCCESS)
        return status;

    const char *left_value = pshm_pmi_get_field(&reply.message, "ring-left");
    const char *right_value = pshm_pmi_get_field(&reply.message, "ring-right");
    *index = pshm_get_int_field(&reply, "ring-count", -1);
    if (!left_value || !right_value || *index < 0)
        return PMI2_ERR_OTHER;
    return pshm_buffer_set(&left_buffer, left_value) ?: pshm_buffer_set(&right_buffer, right_value);
}

int PMI2_Info_PutNodeAttr(const char *name, const char *value)
{
    struct pshm_reply reply;

    return pshm_check_key(name)
               ?: pshm_check_value(value)
               ?: call_server("info-putnodeattr", PSHM_FIELDS({"key", name}, {"value", value}), &reply);
}

/* `wait` is the value of that field, or NULL. */
static int get_attribute(const char *command, const char *name, const char *wait, char *value,
                         int length, int *found)
{
    struct pshm_buffer buffer = {.text = value, .capacity = length};
    struct pshm_reply reply;
    int status = pshm_check_key(name) ?: pshm_check_buffer(value, length);

    if (status != PMI2_SUCCESS)
        return status;
    status = call_server(command, PSHM_FIELDS({"key", name}, {"wait", wait}), &reply);
    status = pshm_read_reply_value(status, &reply, &buffer);
    set_optional(found, status == PMI2_SUCCESS || buffer.length > 0);
    return status == PSHM_NOT_FOUND && found ? PMI2_SUCCESS : convert_status(status);
}

static int get_array_attribute(const char *command, const char *name, const char *wait, int *array,
                               int capacity, int *count, int *found)
{
    char list[PSHM_PMI_MAX_MESSAGE_SIZE];

    if (!array || !count || capacity < 0)
        return PMI2_ERR_INVALID_ARG;

    int status = get_attribute(command, name, wait, list, sizeof(list), found);
    if (status != PMI2_SUCCESS || (found && !*found))
        return status;

    int element_count = pshm_parse_int_list(list, array, capacity);
    if (element_count < 0)
        return PMI2_ERR_INVALID_VAL;
    *count = MIN(element_count, capacity);
    return PMI2_SUCCESS;
}

int PMI2_Info_GetNodeAttr(const char *name, char *value, int length, int *found, int should_wait)
{
    return get_attribute(GET_NODE_ATTRIBUTE, name, should_wait ? "TRUE" : "FALSE", value, length,
                         found);
}

int PMI2_Info_GetNodeAttrIntArray(const char *name, int *array, int capacity, int *count,
                                  int *found)
{
    return get_array_attribute(GET_NODE_ATTRIBUTE, name, "FALSE", array, capacity, count, found);
}

int PMI2_Info_GetJobAttr(const char *name, char *value, int length, int *found)
{
    return get_attribute(GET_JOB_ATTRIBUTE, name, nullptr, value, length, found);
}

int PMI2_Info_GetJobAttrIntArray(const char *name, int *array, int capacity, int *count, int *found)
{
    return get_array_attribute(GET_JOB_ATTRIBUTE, name, nullptr, array, capacity, count, found);
}

int PMI2_Nameserv_publish(const char *service, const struct MPID_Info *, const char *port)
{
    return pshm_request_publish(service, port);
}

int PMI2_Nameserv_lookup(const char *service, const struct MPID_Info *, char *port, int length)
{
    struct pshm_buffer buffer = {.text = port, .capacity = length};

    return pshm_check_buffer(port, length) ?: convert_status(pshm_request_lookup(service, &buffer));
}

int PMI2_Nameserv_unpublish(const char *service, const struct MPID_Info *)
{
    return convert_status(pshm_request_unpublish(service));
}
