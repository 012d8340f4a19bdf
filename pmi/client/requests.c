#include "pmi/client/requests.h"

#include "shmem/reader/pairs.h"

/* MPICH's mpiexec forwards a pair as KEY=VALUE. */
static int check_name(const struct pshm_session *session, const char *name, size_t max_length)
{
    if (!name || !*name || !pshm_session_can_carry(session, name) ||
        (session->server.kind == PSHM_SERVER_FOREIGN && strchr(name, '=')))
        return PSHM_PMI_ERR_INVALID_KEY;
    return strlen(name) > max_length ? PSHM_PMI_ERR_INVALID_KEY_LENGTH : PSHM_PMI_SUCCESS;
}

int pshm_check_key(const char *key)
{
    const struct pshm_session *session = pshm_get_session();

    return session ? check_name(session, key, session->max_key_length) : PSHM_PMI_ERR_INIT;
}

int pshm_check_value(const char *value)
{
    const struct pshm_session *session = pshm_get_session();

    if (!session)
        return PSHM_PMI_ERR_INIT;
    if (!value || !pshm_session_can_carry(session, value))
        return PSHM_PMI_ERR_INVALID_VAL;
    return strlen(value) > session->max_value_length ? PSHM_PMI_ERR_INVALID_VAL_LENGTH
                                                     : PSHM_PMI_SUCCESS;
}

/* Other servers report an absent key as an error: always in PMI-1, and MPICH 4.2 also in PMI-2. */
int pshm_read_reply_value(int status, const struct pshm_reply *reply, struct pshm_buffer *value)
{
    const struct pshm_session *session = pshm_get_session();
    const struct pshm_pmi_message *message = &reply->message;

    if (status != PSHM_PMI_SUCCESS)
        return message->command && session && pshm_session_is_foreign(session) ? PSHM_NOT_FOUND
                                                                               : status;

    const char *text = pshm_pmi_get_field(message, "value") ?: pshm_pmi_get_field(message, "port");
    if (!text ||
        (pshm_pmi_get_field(message, "found") && !pshm_pmi_is_field_true(message, "found")))
        return PSHM_NOT_FOUND;
    return pshm_buffer_set(value, text);
}

static const char *get_kvs_name(const struct pshm_session *session)
{
    return session->version == 1 ? session->job_id : nullptr;
}

int pshm_request_put(const char *key, const char *value)
{
    const struct pshm_session *session = pshm_get_session();
    struct pshm_reply reply;

    if (!session)
        return PSHM_PMI_ERR_INIT;
    return pshm_check_key(key)
               ?: pshm_check_value(value)
               ?: pshm_session_call((struct pshm_command){"kvs-put", "put", "put_result"},
                                    PSHM_FIELDS({"kvsname", get_kvs_name(session)}, {"key", key},
                                                {"value", value}),
                                    &reply);
}

int pshm_request_fence(void)
{
    struct pshm_reply reply;

    return pshm_session_call((struct pshm_command){"kvs-fence", "barrier_in", "barrier_out"},
                             PSHM_FIELDS(), &reply);
}

/* Not inlined, so that a get from the segment needs no large stack frame. */
[[gnu::noinline]] static int get_from_server(const struct pshm_session *session, const char *job_id,
                                             const char *key, struct pshm_buffer *value)
{
    bool has_job_id = session->version == 2 && pshm_session_is_foreign(session);
    struct pshm_reply reply;
    int status = pshm_check_key(key);

    if (status != PSHM_PMI_SUCCESS)
        return status;
    if (!job_id || !*job_id)
        job_id = session->job_id;
    if (!pshm_session_can_carry(session, job_id))
        return PSHM_PMI_ERR_INVALID_ARG;
    status = pshm_session_call((struct pshm_command){"kvs-get", "get", "get_result"},
                               PSHM_FIELDS({"kvsname", get_kvs_name(session)},
                                           {"jobid", has_job_id ? job_id : nullptr},
                                           {"srcid", has_job_id ? "-1" : nullptr}, {"key", key}),
                               &reply);
    return pshm_read_reply_value(status, &reply, value);
}

int pshm_request_get(const char *job_id, const char *key, struct pshm_buffer *value)
{
    const struct pshm_session *session = pshm_get_session();

    if (!session)
        return PSHM_PMI_ERR_INIT;
    if (session->server.mapping && key) {
        ssize_t length =
            pshm_get_pair(session->server.mapping, key, value->text, (size_t)value->capacity);

        if (length >= 0)
            return pshm_buffer_set_length(value, (size_t)length);
        if (length == -ENOENT)
            return pshm_check_key(key) ?: PSHM_NOT_FOUND;
    }
    return get_from_server(session, job_id, key, value);
}

/* `port` is NULL except in a publish. */
static int call_name_service(struct pshm_command command, const char *service, const char *port,
                             struct pshm_reply *reply)
{
    const struct pshm_session *session = pshm_get_session();

    reply->message.command = nullptr;
    if (!session)
        return PSHM_PMI_ERR_INIT;
    if (check_name(session, service, PSHM_PMI_MAX_NAME_LENGTH) != PSHM_PMI_SUCCESS)
        return PSHM_PMI_ERR_INVALID_ARG;

    bool is_pmi1 = session->version == 1;
    int status =
        pshm_session_call(command,
                          PSHM_FIELDS({is_pmi1 ? "service" : "name", service}, {"port", port},
                                      {"infokeycount", is_pmi1 ? nullptr : "0"}),
                          reply);
    /* Servers differ in their status for an unknown name. */
    return status != PSHM_PMI_SUCCESS && reply->message.command && !port ? PSHM_NOT_FOUND : status;
}

int pshm_request_publish(const char *service, const char *port)
{
    struct pshm_reply reply;

    if (!port)
        return PSHM_PMI_ERR_INVALID_ARG;
    return pshm_check_value(port)
               ?: call_name_service(
                      (struct pshm_command){"name-publish", "publish_name", "publish_result"},
                      service, port, &reply);
}

int pshm_request_unpublish(const char *service)
{
    struct pshm_reply reply;

    return call_name_service(
        (struct pshm_command){"name-unpublish", "unpublish_name", "unpublish_result"}, service,
        nullptr, &reply);
}

int pshm_request_lookup(const char *service, struct pshm_buffer *port)
{
    struct pshm_reply reply;
    int status =
        call_name_service((struct pshm_command){"name-lookup", "lookup_name", "lookup_result"},
                          service, nullptr, &reply);

    return pshm_read_reply_value(status, &reply, port);
}
