#include "pmi/wire/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define COMMAND_PREFIX "cmd="
/* A PMI-1 spawn request has one field on each line. */
#define MULTILINE_PREFIX "mcmd="
#define MULTILINE_END "\nendcmd\n"

constexpr size_t LENGTH_SIZE = 6;

/* Whether the bytes that have arrived agree with `prefix`. */
static bool may_start_with(const char *bytes, size_t size, const char *prefix)
{
    return memcmp(bytes, prefix, MIN(size, strlen(prefix))) == 0;
}

unsigned pshm_pmi_get_version(const char *bytes)
{
    return bytes[0] == ' ' || (bytes[0] >= '0' && bytes[0] <= '9') ? 2 : 1;
}

static ssize_t find_line(const char *bytes, size_t size)
{
    bool is_multiline = may_start_with(bytes, size, MULTILINE_PREFIX);
    const char *terminator = is_multiline ? MULTILINE_END : "\n";

    if (!is_multiline && !may_start_with(bytes, size, COMMAND_PREFIX))
        return -EPROTO;

    const char *end =
        memmem(bytes, MIN(size, PSHM_PMI_MAX_MESSAGE_SIZE), terminator, strlen(terminator));
    if (end)
        return end - bytes + (ssize_t)strlen(terminator);
    return size >= PSHM_PMI_MAX_MESSAGE_SIZE ? -EMSGSIZE : 0;
}

/* The length is padded with spaces on either side. */
static ssize_t find_counted(const char *bytes, size_t size)
{
    size_t length = 0;
    size_t index = 0;

    if (size < LENGTH_SIZE)
        return 0;
    while (index < LENGTH_SIZE && bytes[index] == ' ')
        index++;
    while (index < LENGTH_SIZE && bytes[index] >= '0' && bytes[index] <= '9')
        length = 10 * length + (size_t)(bytes[index++] - '0');
    while (index < LENGTH_SIZE && bytes[index] == ' ')
        index++;
    if (index < LENGTH_SIZE || length == 0)
        return -EPROTO;
    if (LENGTH_SIZE + length > PSHM_PMI_MAX_MESSAGE_SIZE)
        return -EMSGSIZE;
    return size >= LENGTH_SIZE + length ? (ssize_t)(LENGTH_SIZE + length) : 0;
}

ssize_t pshm_pmi_find_message(const char *bytes, size_t size)
{
    if (size == 0)
        return 0;
    return (pshm_pmi_get_version(bytes) == 1 ? find_line : find_counted)(bytes, size);
}

bool pshm_pmi_has_command(const char *bytes, size_t size, const char *command)
{
    bool is_line = pshm_pmi_get_version(bytes) == 1;
    size_t prefix = is_line ? 0 : LENGTH_SIZE;
    size_t start = prefix + strlen(COMMAND_PREFIX);
    size_t end = start + strlen(command);

    if (end >= size || memcmp(bytes + prefix, COMMAND_PREFIX, start - prefix) != 0 ||
        memcmp(bytes + start, command, end - start) != 0)
        return false;
    return is_line ? bytes[end] == ' ' || bytes[end] == '\n'
                   : bytes[end] == ';' && (end + 1 == size || bytes[end + 1] != ';');
}

/* The first field is the command. */
static bool add_field(struct pshm_pmi_message *message, size_t *count, const char *name,
                      const char *value)
{
    if (!message->command) {
        if (strcmp(name, "cmd") != 0 && strcmp(name, "mcmd") != 0)
            return false;
        message->command = value;
    } else if (*count < PSHM_PMI_MAX_FIELD_COUNT) {
        message->fields[(*count)++] = (struct pshm_pmi_field){name, value};
    }
    return true;
}

static bool takes_rest_of_line(const char *name)
{
    return strcmp(name, "value") == 0 || strcmp(name, "port") == 0 ||
           strcmp(name, "message") == 0 || strcmp(name, "error_msg") == 0;
}

/* Servers put plain text into their replies, and a spawn request ends with a bare word. */
static bool parse_line(char *text, bool is_request, struct pshm_pmi_message *message)
{
    bool is_multiline = text[0] == MULTILINE_PREFIX[0];
    const char *separator = is_multiline ? "\n" : " ";
    size_t count = 0;

    while (*(text += strspn(text, separator))) {
        char *name = text;

        text += strcspn(text, is_multiline ? "=\n" : "= ");
        if (*text != '=' && is_request && !is_multiline)
            return false;
        if (*text != '=')
            continue;
        *text++ = '\0';

        char *value = text;
        text += is_request && !is_multiline && takes_rest_of_line(name) ? strlen(text)
                                                                        : strcspn(text, separator);
        if (*text)
            *text++ = '\0';
        if (!add_field(message, &count, name, value))
            return false;
    }
    return message->command != nullptr;
}

/* Removes the escapes of the value at `text`, and terminates it. Returns the next field, or NULL if
 * the value does not end before `end`. */
static char *terminate_value(char *text, const char *end)
{
    for (char *output = text;; text += 2) {
        char *semicolon = memchr(text, ';', (size_t)(end - text));

        if (!semicolon)
            return nullptr;
        memmove(output, text, (size_t)(semicolon - text));
        output += semicolon - text;
        text = semicolon;
        if (text + 1 == end || text[1] != ';') {
            *output = '\0';
            return text + 1;
        }
        *output++ = ';';
    }
}

static bool parse_counted(char *text, const char *end, struct pshm_pmi_message *message)
{
    size_t count = 0;

    while (text < end) {
        char *name = text;
        char *equals = memchr(text, '=', (size_t)(end - text));

        if (!equals || memchr(name, ';', (size_t)(equals - name)))
            return false;
        *equals = '\0';
        text = terminate_value(equals + 1, end);
        if (!text || !add_field(message, &count, name, equals + 1))
            return false;
    }
    return message->command != nullptr;
}

static bool parse_message(char *bytes, size_t size, bool is_request,
                          struct pshm_pmi_message *message)
{
    bool has_nul = memchr(bytes, '\0', size) != nullptr;

    *message = (struct pshm_pmi_message){.version = pshm_pmi_get_version(bytes)};
    if (message->version == 2)
        return parse_counted(bytes + LENGTH_SIZE, bytes + size, message) && !has_nul;
    bytes[size - 1] = '\0';
    return parse_line(bytes, is_request, message) && !has_nul;
}

bool pshm_pmi_parse_request(char *bytes, size_t size, struct pshm_pmi_message *message)
{
    return parse_message(bytes, size, true, message);
}

bool pshm_pmi_parse_reply(char *bytes, size_t size, struct pshm_pmi_message *message)
{
    return parse_message(bytes, size, false, message);
}

const char *pshm_pmi_get_field(const struct pshm_pmi_message *message, const char *name)
{
    for (size_t i = 0; i < PSHM_PMI_MAX_FIELD_COUNT && message->fields[i].name; i++)
        if (strcmp(message->fields[i].name, name) == 0)
            return message->fields[i].value;
    return nullptr;
}

bool pshm_pmi_is_field_true(const struct pshm_pmi_message *message, const char *name)
{
    const char *value = pshm_pmi_get_field(message, name) ?: "";

    return strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
}

/* `size` exceeds the capacity once something has not fit. */
struct output {
    char *bytes;
    size_t size;
};

static void append_bytes(struct output *output, const char *bytes, size_t size)
{
    if (output->size + size <= PSHM_PMI_MAX_MESSAGE_SIZE)
        memcpy(output->bytes + output->size, bytes, size);
    output->size += size;
}

static void append_string(struct output *output, const char *string)
{
    append_bytes(output, string, strlen(string));
}

static void append_field(struct output *output, unsigned version, struct pshm_pmi_field field)
{
    const char *value = field.value;

    append_string(output, field.name);
    append_string(output, "=");
    for (const char *semicolon; version == 2 && (semicolon = strchr(value, ';'));
         value = semicolon + 1) {
        append_bytes(output, value, (size_t)(semicolon - value));
        append_string(output, ";;");
    }
    append_string(output, value);
    append_string(output, version == 2 ? ";" : " ");
}

static void write_length(char *output, size_t length)
{
    memset(output, ' ', LENGTH_SIZE);
    for (char *digit = output + LENGTH_SIZE; length > 0; length /= 10)
        *--digit = (char)('0' + length % 10);
}

size_t pshm_pmi_format_message(const struct pshm_pmi_message *message,
                               char output[static PSHM_PMI_MAX_MESSAGE_SIZE])
{
    unsigned version = message->version;
    struct output text = {output, version == 2 ? LENGTH_SIZE : 0};
    bool is_line_ended = false;

    append_field(&text, version, (struct pshm_pmi_field){"cmd", message->command});
    for (size_t i = 0; i < PSHM_PMI_MAX_FIELD_COUNT && message->fields[i].name; i++) {
        const char *value = message->fields[i].value;

        if (!value)
            continue;
        if (version == 1 && (is_line_ended || strchr(value, '\n')))
            return 0;
        is_line_ended = version == 1 && strchr(value, ' ');
        append_field(&text, version, message->fields[i]);
    }
    if (text.size > PSHM_PMI_MAX_MESSAGE_SIZE)
        return 0;
    if (version == 2)
        write_length(output, text.size - LENGTH_SIZE);
    else
        output[text.size - 1] = '\n';
    return text.size;
}

struct pshm_pmi_number pshm_pmi_format_number(long long number)
{
    struct pshm_pmi_number result;

    (void)snprintf(result.text, sizeof(result.text), "%lld", number);
    return result;
}
