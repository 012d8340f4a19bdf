/* The process's session with its PMI server, from init to finalize. Every function is thread-safe,
 * and each int result is an enum pshm_pmi_status. Requests are serialized. */
#pragma once

#include "pmi/client/buffer.h"
#include "pmi/client/discovery.h"

#define PSHM_FIELDS(...) ((const struct pshm_pmi_field[]){__VA_ARGS__ __VA_OPT__(, ){}})

/* Constant from init to finalize. */
struct pshm_session {
    struct pshm_pmi_server server;
    unsigned version; /* of the wire protocol */
    int rank;
    int size;
    int appnum;
    bool is_spawned;
    char job_id[PSHM_PMI_MAX_NAME_LENGTH + 1];
    size_t max_key_length;
    size_t max_value_length;
};

/* A command's name in each protocol. That of a PMI-2 reply follows from its request's. */
struct pshm_command {
    const char *pmi2_name;
    const char *pmi1_name;
    const char *pmi1_reply;
};

/* The value of a numeric field, or `fallback`. */
int pshm_get_int_field(const struct pshm_reply *reply, const char *name, int fallback);

/* `foreign_version` is the protocol to use if the server is not ours. */
int pshm_session_init(unsigned foreign_version);
int pshm_session_finalize(void);
/* Does not wait for another thread's request. */
[[noreturn]] void pshm_session_abort(bool is_world, int exit_status, const char *message);
/* NULL outside a session. Takes no lock. */
const struct pshm_session *pshm_get_session(void);

bool pshm_session_is_foreign(const struct pshm_session *session);
/* Whether the server passes `text` on unchanged. */
bool pshm_session_can_carry(const struct pshm_session *session, const char *text);

/* Sends a request, without the fields whose value is NULL, and returns the status of its reply.
 * reply->message.command is NULL if there was no such reply. */
int pshm_session_call(struct pshm_command command, const struct pshm_pmi_field fields[],
                      struct pshm_reply *reply);
/* The same for a request that is already formatted. It needs a server. */
int pshm_session_call_formatted(struct pshm_command command, const char *bytes, size_t size,
                                struct pshm_reply *reply);

/* For a singleton: replaces `key` with the next of its keys in byte order, or with "". */
void pshm_session_get_next_local_key(char key[static PSHM_PMI_MAX_KEY_LENGTH + 1]);
