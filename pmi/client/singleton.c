#include "pmi/client/singleton.h"

#include <stdio.h>
#include <string.h>

static bool is_equal(const char *left, const char *right)
{
    return strcmp(left, right) == 0;
}

static const char *get_job_attribute(const char *key)
{
    if (is_equal(key, PSHM_PMI_PROCESS_MAPPING))
        return "(vector,(0,1,1))";
    return is_equal(key, "universeSize") ? "1" : nullptr;
}

static int set_entry(struct pshm_string_map *map, const char *key, const char *value)
{
    return pshm_string_map_set(map, key, value) ? PSHM_PMI_SUCCESS : PSHM_PMI_ERR_NOMEM;
}

/* No other rank can put an attribute, so a request for one never waits. */
static int handle_request(struct pshm_singleton *singleton, const struct pshm_pmi_message *request,
                          const char **result)
{
    const char *command = request->command;
    const char *key = pshm_pmi_get_field(request, "key") ?: pshm_pmi_get_field(request, "name");
    const char *value = pshm_pmi_get_field(request, "value") ?: pshm_pmi_get_field(request, "port");

    if (is_equal(command, "kvs-put"))
        return set_entry(&singleton->pairs, key, value);
    if (is_equal(command, "info-putnodeattr"))
        return set_entry(&singleton->node_attributes, key, value);
    if (is_equal(command, "name-publish"))
        return set_entry(&singleton->names, key, value);
    if (is_equal(command, "name-unpublish"))
        return pshm_string_map_remove(&singleton->names, key) ? PSHM_PMI_SUCCESS
                                                              : PSHM_PMI_ERR_OTHER;
    if (is_equal(command, "kvs-get") && !is_equal(key, PSHM_PMI_PROCESS_MAPPING))
        *result = pshm_string_map_get(&singleton->pairs, key);
    else if (is_equal(command, "kvs-get") || is_equal(command, "info-getjobattr"))
        *result = get_job_attribute(key);
    else if (is_equal(command, "info-getnodeattr"))
        *result = pshm_string_map_get(&singleton->node_attributes, key);
    else if (is_equal(command, "name-lookup"))
        *result = pshm_string_map_get(&singleton->names, key);
    else if (!is_equal(command, "kvs-fence") && !is_equal(command, "finalize"))
        return PSHM_PMI_ERR_OTHER;
    return PSHM_PMI_SUCCESS;
}

bool pshm_singleton_serve(struct pshm_singleton *singleton, const struct pshm_pmi_message *request,
                          struct pshm_reply *reply)
{
    const char *value = nullptr;
    char status[16];
    char command[64];

    (void)snprintf(status, sizeof(status), "%d", handle_request(singleton, request, &value));
    (void)snprintf(command, sizeof(command), "%s-response", request->command);

    /* The reply gets its own copy of the value, which another thread may replace. */
    const struct pshm_pmi_message message = {
        2, command, {{"rc", status}, {"found", value ? "TRUE" : "FALSE"}, {"value", value}}};
    size_t size = pshm_pmi_format_message(&message, reply->bytes);
    return size > 0 && pshm_pmi_parse_reply(reply->bytes, size, &reply->message);
}

void pshm_singleton_clear(struct pshm_singleton *singleton)
{
    pshm_string_map_clear(&singleton->pairs);
    pshm_string_map_clear(&singleton->node_attributes);
    pshm_string_map_clear(&singleton->names);
}
