/* The wire protocols of PMI-1 and PMI-2, without I/O.
 *
 *     PMI-1:  "cmd=put kvsname=5.0 key=k value=v\n"
 *     PMI-2:  "26    cmd=kvs-put;key=k;value=v;"      after six bytes of length; ";;" stands for
 * ';'
 *
 * Both start with an "init" in the format of PMI-1. The first byte of a message shows its format.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* With its framing. A ring request has two values, which escapes can double. */
constexpr size_t PSHM_PMI_MAX_MESSAGE_SIZE = 8192;
/* These are the sizes that servers advertise. Clients differ on whether they include a terminator,
 * so they are accepted as lengths. */
constexpr size_t PSHM_PMI_MAX_KEY_LENGTH = 64;
constexpr size_t PSHM_PMI_MAX_VALUE_LENGTH = 1024;
constexpr size_t PSHM_PMI_MAX_NAME_LENGTH = 255; /* of a job, and in the name service */

constexpr size_t PSHM_PMI_MAX_FIELD_COUNT = 16;

#define PSHM_PMI_PROCESS_MAPPING "PMI_process_mapping"
/* A field of "fullinit" with which our libraries report that they read the segment. */
#define PSHM_PMI_FIELD_ATTACHED "attached"

/* The values of "rc", which are also the results of both libraries. */
enum pshm_pmi_status {
    PSHM_PMI_FAIL = -1,
    PSHM_PMI_SUCCESS = 0,
    PSHM_PMI_ERR_INIT = 1,
    PSHM_PMI_ERR_NOMEM = 2,
    PSHM_PMI_ERR_INVALID_ARG = 3,
    PSHM_PMI_ERR_INVALID_KEY = 4,
    PSHM_PMI_ERR_INVALID_KEY_LENGTH = 5,
    PSHM_PMI_ERR_INVALID_VAL = 6,
    PSHM_PMI_ERR_INVALID_VAL_LENGTH = 7,
    PSHM_PMI_ERR_INVALID_LENGTH = 8,
    PSHM_PMI_ERR_OTHER = 14
};

struct pshm_pmi_field {
    const char *name;
    const char *value;
};

/* It borrows its strings. */
struct pshm_pmi_message {
    unsigned version; /* of the format: 1 or 2 */
    const char *command;
    struct pshm_pmi_field fields[PSHM_PMI_MAX_FIELD_COUNT]; /* up to the first without a name */
};

/* The size of the first message in `bytes`, or 0 if it is incomplete. Returns -EMSGSIZE if it
 * exceeds PSHM_PMI_MAX_MESSAGE_SIZE, and -EPROTO if no message starts this way. */
ssize_t pshm_pmi_find_message(const char *bytes, size_t size);
/* The format of the message that starts at `bytes`. */
unsigned pshm_pmi_get_version(const char *bytes);
/* Whether the complete message at `bytes` has this command. */
bool pshm_pmi_has_command(const char *bytes, size_t size, const char *command);

/* Both parse a complete message in place, and ignore fields past PSHM_PMI_MAX_FIELD_COUNT. After a
 * failure, `command` is NULL unless it could be read. In a PMI-1 request, a value, port or message
 * is the rest of the line. In a reply it ends at a space, since some servers add fields after it.
 */
bool pshm_pmi_parse_request(char *bytes, size_t size, struct pshm_pmi_message *message);
bool pshm_pmi_parse_reply(char *bytes, size_t size, struct pshm_pmi_message *message);

/* NULL if there is no such field. */
const char *pshm_pmi_get_field(const struct pshm_pmi_message *message, const char *name);
/* Whether the field is "TRUE", in any case, or "1". */
bool pshm_pmi_is_field_true(const struct pshm_pmi_message *message, const char *name);

/* Writes the message, without fields whose value is NULL, and returns its size. Returns 0 if it is
 * too long, or if PMI-1 cannot carry a value: one with a newline, or a space before the last field.
 */
size_t pshm_pmi_format_message(const struct pshm_pmi_message *message,
                               char output[static PSHM_PMI_MAX_MESSAGE_SIZE]);

struct pshm_pmi_number {
    char text[24];
};

struct pshm_pmi_number pshm_pmi_format_number(long long number);
