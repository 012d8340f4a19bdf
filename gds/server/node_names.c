#include "gds/server/node_names.h"

#include <arpa/inet.h>
#include <sys/utsname.h>

#include "gds/libpmix/info.h"
#include "gds/libpmix/process.h"
#include "gds/server/transaction.h"
#include "gds/value/nodes.h"

static bool fail_no_memory(struct pshm_job *job)
{
    return pshm_fail(&job->error, false, "there is no memory for a node's names");
}

/* The dot at which the domain of a host name starts. NULL for a short name or an IP address. */
static const char *find_domain(const char *hostname)
{
    const char *dot = strchr(hostname, '.');
    struct in6_addr address;

    return dot && inet_pton(AF_INET, hostname, &address) != 1 &&
                   inet_pton(AF_INET6, hostname, &address) != 1
               ? dot
               : nullptr;
}

/* Sets *string, for free(), to the node's value of `key`, or to NULL if it has none. */
static bool get_string(struct pshm_job *job, uint32_t node, const char *key, char **string)
{
    struct pshm_mapping *mapping = job->segment.mapping;
    struct pshm_value value;

    pshm_job_commit(job); /* the lookup sees only committed values */

    int rc = pshm_get_by_name(mapping, pshm_get_node_slot(mapping, node), key, PSHM_SCOPE_INTERNAL,
                              &value);

    *string = nullptr;
    if (rc < 0)
        return rc != -ENOMEM || fail_no_memory(job);
    if (value.encoding == PSHM_ENCODING_STRING)
        *string = PSHM_TAKE(value.bytes, nullptr);
    pshm_value_clear(&value);
    return true;
}

static bool set_string(struct pshm_job *job, uint32_t node, const char *key, char *string)
{
    return pshm_job_set(job, pshm_get_node_slot(job->segment.mapping, node), key,
                        &(pmix_value_t){.type = PMIX_STRING, .data.string = string});
}

static bool index_name(struct pshm_job *job, uint32_t node, const char *name)
{
    struct pshm_hashed_string hashed = pshm_hash_string(name);
    struct pshm_key key;

    return pshm_writer_intern(job->writer, PSHM_HOSTS, &hashed, node, &key) == 0;
}

static bool is_name_used(const struct pshm_job *job, const char *name)
{
    return pshm_find_node_by_name(job->segment.mapping, name) != PSHM_NO_NODE;
}

/* Unlike pshm_list_contains(), this is exact: hash compares host names by case. */
static bool is_in_alias_list(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *match = list; (match = strstr(match, name)); match++)
        if ((match == list || match[-1] == ',') && (match[length] == ',' || !match[length]))
            return true;
    return false;
}

/* `name` must not be empty. */
static bool add_alias(struct pshm_job *job, uint32_t node, const char *name)
{
    PSHM_AUTO_FREE char *old_list = nullptr;

    if (!index_name(job, node, name) || !get_string(job, node, PMIX_HOSTNAME_ALIASES, &old_list))
        return false;
    if (old_list && is_in_alias_list(old_list, name))
        return true;

    PSHM_AUTO_FREE char *new_list =
        old_list ? pshm_argv_join((char *[]){old_list, (char *)name, nullptr}, 2, ',')
                 : strdup(name);
    return new_list ? set_string(job, node, PMIX_HOSTNAME_ALIASES, new_list) : fail_no_memory(job);
}

static bool add_alias_if_unused(struct pshm_job *job, uint32_t node, const char *name)
{
    return !*name || is_name_used(job, name) || add_alias(job, node, name);
}

bool pshm_node_set_map_name(struct pshm_job *job, uint32_t node, char *name)
{
    PSHM_AUTO_ARGV char **aliases = nullptr;

    pshm_canonicalize_hostname(name, &aliases);
    if (is_name_used(job, name))
        return pshm_fail(&job->error, false, "PMIX_NODE_MAP: %.100s occurs twice", name);
    if (!index_name(job, node, name))
        return false;
    for (size_t i = 0; aliases && aliases[i]; i++)
        if (!add_alias_if_unused(job, node, aliases[i]))
            return false;
    return set_string(job, node, PMIX_HOSTNAME, name);
}

bool pshm_node_add_name(struct pshm_job *job, uint32_t node, const char *name)
{
    const char *domain = find_domain(name);

    if (!add_alias_if_unused(job, node, name))
        return false;
    if (!domain)
        return true;

    PSHM_AUTO_FREE char *short_name = strndup(name, (size_t)(domain - name));
    return short_name ? add_alias_if_unused(job, node, short_name) : fail_no_memory(job);
}

bool pshm_node_add_aliases(struct pshm_job *job, uint32_t node, const char *alias_list)
{
    PSHM_AUTO_ARGV char **aliases = pshm_argv_split(alias_list, ',');

    for (size_t i = 0; aliases && aliases[i]; i++)
        if (!add_alias(job, node, aliases[i]))
            return false;
    return true;
}

static bool add_qualified_name(struct pshm_job *job, uint32_t node, const char *domain)
{
    PSHM_AUTO_FREE char *map_name = nullptr;

    if (!get_string(job, node, PMIX_HOSTNAME, &map_name))
        return false;
    if (!map_name || strchr(map_name, '.'))
        return true;

    PSHM_AUTO_FREE char *name =
        pshm_argv_join((char *[]){map_name, (char *)domain + 1, nullptr}, 2, '.');
    return name ? add_alias_if_unused(job, node, name) : fail_no_memory(job);
}

static bool has_same_short_name(const char *name, const char *other_name)
{
    size_t length = strcspn(name, ".");

    return length == strcspn(other_name, ".") && strncmp(name, other_name, length) == 0;
}

static bool add_server_name(struct pshm_job *job, uint32_t local_node, const char *name)
{
    PSHM_AUTO_FREE char *map_name = nullptr;
    const char *domain = find_domain(name);

    if (!pshm_node_add_name(job, local_node, name) ||
        (domain && !get_string(job, local_node, PMIX_HOSTNAME, &map_name)))
        return false;
    if (!map_name || !has_same_short_name(name, map_name))
        return true;
    for (uint32_t node = 0; node < job->segment.mapping->node_count; node++)
        if (!add_qualified_name(job, node, domain))
            return false;
    return true;
}

bool pshm_node_add_server_names(struct pshm_job *job, uint32_t local_node)
{
    const char *hostname = pshm_get_own_hostname();
    char *const *aliases = pshm_get_own_aliases();
    struct utsname system;

    if (!index_name(job, local_node, PSHM_LOCAL_NODE_NAME) ||
        !add_server_name(job, local_node, hostname))
        return false;
    for (size_t i = 0; aliases && aliases[i]; i++)
        if (!add_server_name(job, local_node, aliases[i]))
            return false;
    /* libpmix strips the domain from the kernel's name. A host that passes an unrelated
     * PMIX_HOSTNAME may be simulating several nodes on this machine. */
    if (uname(&system) == 0 && strcmp(system.nodename, hostname) != 0 &&
        has_same_short_name(system.nodename, hostname))
        return add_server_name(job, local_node, system.nodename);
    return true;
}
