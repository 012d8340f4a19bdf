#include "pmi/client/session.h"

#include <stdio.h>

#include "pmi/client/singleton.h"
#include "shmem/util/cleanup.h"
#include "shmem/util/log.h"
#include "shmem/util/parse.h"

/* Slurm's mpi/pmi2 reads a PMI-1 request in one call, and MPICH 4.2 aborts on a longer line. */
constexpr size_t FOREIGN_MAX_LINE_SIZE = 1023;

static pthread_mutex_t session_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_initialized;
static struct pshm_session current;
static struct pshm_singleton singleton;
/* A request has had no reply, so the next reply may be to that one. */
static bool has_failed;

int pshm_get_int_field(const struct pshm_reply *reply, const char *name, int fallback)
{
    const char *text = pshm_pmi_get_field(&reply->message, name);

    return text ? (int)strtol(text, nullptr, 10) : fallback;
}

const struct pshm_session *pshm_get_session(void)
{
    return is_initialized ? &current : nullptr;
}

bool pshm_session_is_foreign(const struct pshm_session *session)
{
    return session->server.kind == PSHM_SERVER_SLURM || session->server.kind == PSHM_SERVER_FOREIGN;
}

/* Other servers do not implement the escape of PMI-2. Recent MPICH cannot parse an empty value, and
 * removes backslashes in PMI-1. */
bool pshm_session_can_carry(const struct pshm_session *session, const char *text)
{
    if (session->server.kind == PSHM_SERVER_FOREIGN &&
        (!*text || (session->version == 1 && strchr(text, '\\'))))
        return false;
    return !pshm_session_is_foreign(session) || !strpbrk(text, session->version == 1 ? " \n" : ";");
}

static int check_reply(struct pshm_command command, struct pshm_reply *reply)
{
    const char *name = reply->message.command;
    bool is_expected = reply->message.version == 1
                           ? strcmp(name, command.pmi1_reply ?: "") == 0
                           : command.pmi2_name && pshm_has_prefix(name, command.pmi2_name);

    if (!is_expected) {
        reply->message.command = nullptr;
        return PSHM_PMI_FAIL;
    }
    /* Slurm's PMI-1 name service sends no "rc". */
    return pshm_get_int_field(reply, "rc", 0)
               ?: (strcmp(pshm_pmi_get_field(&reply->message, "info") ?: "ok", "ok") == 0
                       ? PSHM_PMI_SUCCESS
                       : PSHM_PMI_FAIL);
}

static int exchange_messages(struct pshm_command command, const char *bytes, size_t size,
                             struct pshm_reply *reply)
{
    const struct pshm_channel *channel = &current.server.channel;

    has_failed = has_failed || !pshm_channel_send(channel, bytes, size) ||
                 !pshm_channel_receive(channel, nullptr, reply);
    if (!has_failed)
        return check_reply(command, reply);
    reply->message.command = nullptr;
    return PSHM_PMI_FAIL;
}

static struct pshm_pmi_message make_request(struct pshm_command command,
                                            const struct pshm_pmi_field fields[])
{
    struct pshm_pmi_message request = {.version = current.version,
                                       .command = current.version == 1 ? command.pmi1_name
                                                                       : command.pmi2_name};

    for (size_t i = 0; fields[i].name; i++)
        request.fields[i] = fields[i];
    return request;
}

static int call_locked(struct pshm_command command, const struct pshm_pmi_field fields[],
                       struct pshm_reply *reply)
{
    const struct pshm_pmi_message request = make_request(command, fields);
    char bytes[PSHM_PMI_MAX_MESSAGE_SIZE];

    reply->message.command = nullptr;
    if (current.server.kind == PSHM_SERVER_NONE)
        return pshm_singleton_serve(&singleton, &request, reply) ? check_reply(command, reply)
                                                                 : PSHM_PMI_FAIL;

    size_t size = pshm_pmi_format_message(&request, bytes);
    if (size == 0 || (current.version == 1 && size > FOREIGN_MAX_LINE_SIZE))
        return PSHM_PMI_ERR_INVALID_VAL_LENGTH;
    return exchange_messages(command, bytes, size, reply);
}

int pshm_session_call(struct pshm_command command, const struct pshm_pmi_field fields[],
                      struct pshm_reply *reply)
{
    reply->message.command = nullptr;
    pthread_mutex_lock(&session_lock);
    int status = is_initialized ? call_locked(command, fields, reply) : PSHM_PMI_ERR_INIT;
    pthread_mutex_unlock(&session_lock);
    return status;
}

int pshm_session_call_formatted(struct pshm_command command, const char *bytes, size_t size,
                                struct pshm_reply *reply)
{
    reply->message.command = nullptr;
    pthread_mutex_lock(&session_lock);
    int status =
        is_initialized ? exchange_messages(command, bytes, size, reply) : PSHM_PMI_ERR_INIT;
    pthread_mutex_unlock(&session_lock);
    return status;
}

void pshm_session_get_next_local_key(char key[static PSHM_PMI_MAX_KEY_LENGTH + 1])
{
    pthread_mutex_lock(&session_lock);
    (void)stpcpy(key, pshm_string_map_get_next_key(&singleton.pairs, key) ?: "");
    pthread_mutex_unlock(&session_lock);
}

static bool read_job_id(void)
{
    struct pshm_reply reply;

    if (call_locked((struct pshm_command){"job-getid", "get_my_kvsname", "my_kvsname"},
                    PSHM_FIELDS(), &reply) != PSHM_PMI_SUCCESS)
        return false;

    const char *id = pshm_pmi_get_field(&reply.message, current.version == 1 ? "kvsname" : "jobid");
    if (!id || !*id || pshm_copy_result(current.job_id, sizeof(current.job_id), id) != 0)
        return false;
    /* Slurm adds a suffix to PMI_JOBID in a spawned job. */
    if (current.server.kind == PSHM_SERVER_FOREIGN &&
        pshm_has_prefix(getenv("PMI_JOBID") ?: "", id))
        current.server.kind = PSHM_SERVER_SLURM;
    return true;
}

static bool read_pmi1_job(void)
{
    struct pshm_reply reply;

    current.rank = pshm_parse_index(getenv("PMI_RANK"));
    current.size = pshm_parse_index(getenv("PMI_SIZE"));
    current.is_spawned = pshm_parse_index(getenv("PMI_SPAWNED")) > 0;
    if (call_locked((struct pshm_command){nullptr, "get_appnum", "appnum"}, PSHM_FIELDS(), &reply))
        return false;
    current.appnum = pshm_get_int_field(&reply, "appnum", -1);
    if (call_locked((struct pshm_command){nullptr, "get_maxes", "maxes"}, PSHM_FIELDS(), &reply))
        return false;
    current.max_key_length =
        MIN(current.max_key_length, (size_t)pshm_get_int_field(&reply, "keylen_max", -1));
    current.max_value_length =
        MIN(current.max_value_length, (size_t)pshm_get_int_field(&reply, "vallen_max", -1));
    return true;
}

static bool read_pmi2_job(void)
{
    struct pshm_reply reply;
    bool is_foreign = pshm_session_is_foreign(&current);

    if (call_locked(
            (struct pshm_command){.pmi2_name = "fullinit"},
            PSHM_FIELDS({"pmijobid", is_foreign ? getenv("PMI_JOBID") : nullptr},
                        {"pmirank", is_foreign ? getenv("PMI_RANK") : nullptr},
                        {"threaded", "FALSE"},
                        {PSHM_PMI_FIELD_ATTACHED, current.server.mapping ? "TRUE" : nullptr}),
            &reply))
        return false;
    current.rank = pshm_get_int_field(&reply, "rank", -1);
    current.size = pshm_get_int_field(&reply, "size", -1);
    current.appnum = pshm_get_int_field(&reply, "appnum", -1);
    current.is_spawned = pshm_pmi_get_field(&reply.message, "spawner-jobid") != nullptr;
    return true;
}

static void apply_server_limits(void)
{
    /* MPICH counts the terminator, and truncates without an error. */
    if (current.server.kind == PSHM_SERVER_FOREIGN) {
        current.max_key_length--;
        current.max_value_length--;
    }
    if (current.version == 1)
        current.max_value_length =
            MIN(current.max_value_length, FOREIGN_MAX_LINE_SIZE -
                                              strlen("cmd=put kvsname= key= value=\n") -
                                              strlen(current.job_id) - current.max_key_length);
}

enum handshake_result {
    HANDSHAKE_DONE,
    HANDSHAKE_NO_SERVER,
    HANDSHAKE_RANK_IN_USE,
    HANDSHAKE_FAILED
};

static enum handshake_result perform_handshake(void)
{
    const char *request = current.version == 1 ? "cmd=init pmi_version=1 pmi_subversion=1\n"
                                               : "cmd=init pmi_version=2 pmi_subversion=0\n";
    struct pshm_reply reply;

    if (!pshm_channel_send(&current.server.channel, request, strlen(request)) ||
        !pshm_channel_receive(&current.server.channel, "response_to_init", &reply))
        return HANDSHAKE_NO_SERVER;

    int status = pshm_get_int_field(&reply, "rc", 0);
    if (status == PSHM_PMI_ERR_INIT && current.server.kind == PSHM_SERVER_NATIVE)
        return HANDSHAKE_RANK_IN_USE;
    if (status != PSHM_PMI_SUCCESS || !(current.version == 1 ? read_pmi1_job() : read_pmi2_job()) ||
        !read_job_id() || current.rank < 0 || current.rank >= current.size)
        return HANDSHAKE_FAILED;
    apply_server_limits();
    return HANDSHAKE_DONE;
}

static void reset_session(void)
{
    current = (struct pshm_session){.server.channel.fd = -1,
                                    .version = 2,
                                    .size = 1,
                                    .appnum = -1,
                                    .max_key_length = PSHM_PMI_MAX_KEY_LENGTH,
                                    .max_value_length = PSHM_PMI_MAX_VALUE_LENGTH};
    /* Programs make file names from it, and some read it as JOB.STEP. */
    (void)snprintf(current.job_id, sizeof(current.job_id), "%d.0", getpid());
    has_failed = false;
}

static bool start_session(unsigned foreign_version)
{
    reset_session();
    if (!pshm_find_pmi_server(&current.server))
        return false;
    if (pshm_session_is_foreign(&current))
        current.version = foreign_version;

    enum handshake_result result =
        current.server.kind == PSHM_SERVER_NONE ? HANDSHAKE_NO_SERVER : perform_handshake();
    if (result == HANDSHAKE_DONE)
        return true;
    pshm_channel_close(&current.server.channel);
    if (result == HANDSHAKE_FAILED) {
        pshm_log_warning("the PMI server did not accept a PMI-%u client", current.version);
        return false;
    }
    if (result == HANDSHAKE_NO_SERVER)
        pshm_report_missing_server();
    reset_session();
    return true;
}

int pshm_session_init(unsigned foreign_version)
{
    pthread_mutex_lock(&session_lock);
    bool is_started = is_initialized || start_session(foreign_version);
    is_initialized = is_started;
    pthread_mutex_unlock(&session_lock);
    return is_started ? PSHM_PMI_SUCCESS : PSHM_PMI_FAIL;
}

int pshm_session_finalize(void)
{
    struct pshm_reply reply;
    int status = PSHM_PMI_SUCCESS;

    pthread_mutex_lock(&session_lock);
    if (atomic_exchange(&is_initialized, false)) {
        status = call_locked((struct pshm_command){"finalize", "finalize", "finalize_ack"},
                             PSHM_FIELDS(), &reply);
        pshm_channel_close(&current.server.channel);
        pshm_singleton_clear(&singleton);
    }
    pthread_mutex_unlock(&session_lock);
    return status;
}

static void send_abort(bool is_world, int exit_status, const char *message)
{
    char text[PSHM_PMI_MAX_VALUE_LENGTH];
    char bytes[PSHM_PMI_MAX_MESSAGE_SIZE];
    const struct pshm_pmi_number exit_code = pshm_pmi_format_number(exit_status);

    (void)pshm_copy_result(text, sizeof(text), message);

    bool is_pmi2 = current.version == 2;
    const struct pshm_pmi_message request = make_request(
        (struct pshm_command){"abort", "abort", nullptr},
        PSHM_FIELDS({"isworld", is_pmi2 ? (is_world ? "TRUE" : "FALSE") : nullptr},
                    {"exitcode", exit_code.text},
                    {"msg", is_pmi2 && pshm_session_can_carry(&current, text) ? text : nullptr}));
    size_t size = pshm_pmi_format_message(&request, bytes);

    (void)pshm_channel_send(&current.server.channel, bytes, size);
}

void pshm_session_abort(bool is_world, int exit_status, const char *message)
{
    if (message && *message)
        pshm_log_warning("rank %d aborts: %s", current.rank, message);
    if (is_initialized)
        send_abort(is_world, exit_status, message ?: "");
    exit(exit_status); // NOLINT(concurrency-mt-unsafe): the contract of both APIs
}
