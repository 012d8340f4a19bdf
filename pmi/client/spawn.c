#include "pmi/client/spawn.h"

#include "shmem/util/cleanup.h"

constexpr int LENGTH_SIZE = 6;
constexpr size_t MAX_LENGTH = 999999;
static const struct pshm_command spawn_command = {"spawn", "spawn", "spawn_result"};

int pshm_spawn_start(struct pshm_spawn *spawn)
{
    struct pshm_reply reply;

    *spawn = (struct pshm_spawn){.session = pshm_get_session()};
    if (!spawn->session)
        return PSHM_PMI_ERR_INIT;
    /* Our server refuses, and logs what to use instead. */
    if (!pshm_session_is_foreign(spawn->session)) {
        (void)pshm_session_call(spawn_command, PSHM_FIELDS(), &reply);
        return PSHM_PMI_FAIL;
    }
    spawn->stream = open_memstream(&spawn->bytes, &spawn->size);
    if (!spawn->stream)
        return PSHM_PMI_ERR_NOMEM;
    if (spawn->session->version == 2)
        (void)fprintf(spawn->stream, "%*scmd=spawn;", LENGTH_SIZE, "");
    return PSHM_PMI_SUCCESS;
}

/* In PMI-1 each field has its own line, so its value may contain spaces. */
void pshm_spawn_add_string(struct pshm_spawn *spawn, const char *name, int index, const char *value)
{
    char terminator = spawn->session->version == 1 ? '\n' : ';';

    /* Spaces aside, the limits are those of any other value. */
    if (!value || strchr(value, terminator) ||
        (!*value && !pshm_session_can_carry(spawn->session, "")) ||
        (strchr(value, '\\') && !pshm_session_can_carry(spawn->session, "\\")))
        spawn->status = PSHM_PMI_ERR_INVALID_ARG;
    else
        (void)fprintf(spawn->stream, "%s%s=%s%c", name,
                      index < 0 ? "" : pshm_pmi_format_number(index).text, value, terminator);
}

void pshm_spawn_add_int(struct pshm_spawn *spawn, const char *name, int value)
{
    pshm_spawn_add_string(spawn, name, -1, pshm_pmi_format_number(value).text);
}

/* A server may omit the codes of processes that have started. */
static void read_error_codes(const struct pshm_reply *reply, int count, const int process_counts[],
                             int errors[])
{
    const char *next = pshm_pmi_get_field(&reply->message, "errcodes") ?: "";

    for (int command = 0; command < count; command++) {
        for (int i = 0; i < process_counts[command]; i++) {
            char *end;

            *errors++ = (int)strtol(next, &end, 10);
            next = end + (*end == ',');
        }
    }
}

int pshm_spawn_finish(struct pshm_spawn *spawn, int count, const int process_counts[], int errors[],
                      struct pshm_reply *reply)
{
    bool has_failed = ferror(spawn->stream) != 0;

    has_failed |= fclose(spawn->stream) != 0;

    PSHM_AUTO_FREE char *bytes = spawn->bytes;
    if (has_failed || spawn->status != PSHM_PMI_SUCCESS)
        return spawn->status ?: PSHM_PMI_ERR_NOMEM;
    if (spawn->size > MAX_LENGTH)
        return PSHM_PMI_ERR_INVALID_LENGTH;
    if (spawn->session->version == 2) {
        const struct pshm_pmi_number length =
            pshm_pmi_format_number((int)spawn->size - LENGTH_SIZE);

        memcpy(bytes, length.text, strlen(length.text));
    }

    int status = pshm_session_call_formatted(spawn_command, bytes, spawn->size, reply);
    if (reply->message.command && errors)
        read_error_codes(reply, count, process_counts, errors);
    return reply->message.command && status != PSHM_PMI_SUCCESS ? PSHM_PMI_FAIL : status;
}
