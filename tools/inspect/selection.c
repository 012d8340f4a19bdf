#include "tools/inspect/selection.h"

#include "shmem/util/array.h"
#include "shmem/util/parse.h"

#include <ctype.h>
#include <err.h>
#include <inttypes.h>

static const char *const scope_names[PSHM_ALL_SCOPES + 1] = {
    [0] = "none",
    [PSHM_SCOPE_INTERNAL] = "internal",
    [PSHM_SCOPE_LOCAL] = "local",
    [PSHM_SCOPE_REMOTE] = "remote",
    [PSHM_SCOPE_LOCAL | PSHM_SCOPE_REMOTE] = "global",
    [PSHM_SCOPE_INTERNAL | PSHM_SCOPE_LOCAL] = "internal+local",
    [PSHM_SCOPE_INTERNAL | PSHM_SCOPE_REMOTE] = "internal+remote",
    [PSHM_ALL_SCOPES] = "internal+global",
};

const char *pshm_get_scope_name(unsigned scope_mask)
{
    return scope_names[scope_mask & PSHM_ALL_SCOPES];
}

unsigned pshm_parse_scope(const char *scope)
{
    if (!scope)
        return PSHM_ALL_SCOPES;

    PSHM_AUTO_FREE char *copy = pshm_format("%s", scope);
    const char *trimmed = pshm_trim_whitespace(copy);
    for (unsigned scope_mask = 1; scope_mask <= PSHM_ALL_SCOPES; scope_mask++)
        if (strcasecmp(trimmed, scope_names[scope_mask]) == 0)
            return scope_mask;
    errx(PSHM_EXIT_USAGE, "'%s' is not a scope; use internal, local, remote or global", scope);
}

/* Parses a number at *text, and advances *text past it and the surrounding white space. */
static bool parse_number(char **text, uint64_t *number)
{
    *text = pshm_trim_whitespace(*text);
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 10);
    *text = pshm_trim_whitespace(*text);
    return true;
}

static bool parse_optional_number(char **text, char delimiter, uint64_t *number)
{
    if (**text != delimiter)
        return true;
    ++*text;
    return parse_number(text, number);
}

static struct pshm_slot_range parse_ranks(const struct pshm_mapping *mapping, char *item)
{
    uint64_t first = 0;
    char *rest = item;
    bool valid = parse_number(&rest, &first);
    uint64_t last = first;
    uint64_t step = 1;

    if (!valid || !parse_optional_number(&rest, '-', &last) ||
        !parse_optional_number(&rest, ':', &step) || *rest || last < first || step == 0 ||
        step > PSHM_MAX_RANKS)
        errx(PSHM_EXIT_USAGE,
             "'%s' is not a rank, a range such as 0-7, 'node:HOST', 'nodes', 'job' or 'pmi'", item);
    if (last >= mapping->rank_count)
        errx(PSHM_EXIT_USAGE, "'%s' is out of range: the job has %" PRIu32 " ranks", item,
             mapping->rank_count);
    return (struct pshm_slot_range){(uint32_t)first, (uint32_t)last, (uint32_t)step};
}

static uint32_t find_node_slot(struct pshm_mapping *mapping, const char *hostname)
{
    struct pshm_hashed_string text = pshm_hash_string(hostname);
    struct pshm_key name;

    if (pshm_find_name(mapping, PSHM_HOSTS, &text, &name) < 0 || name.value >= mapping->node_count)
        errx(PSHM_EXIT_USAGE, "the job has no node named '%s'; 'map' shows its nodes", hostname);
    return pshm_get_node_slot(mapping, name.value);
}

static struct pshm_slot_range parse_item(struct pshm_mapping *mapping, char *item)
{
    static const char node[] = "node:";
    uint32_t slot = pshm_get_job_slot(mapping);

    if (strcasecmp(item, "nodes") == 0 && mapping->node_count == 0)
        return (struct pshm_slot_range){1, 0, 1};
    if (strcasecmp(item, "nodes") == 0)
        return (struct pshm_slot_range){pshm_get_node_slot(mapping, 0), slot - 1, 1};
    if (strncasecmp(item, node, strlen(node)) == 0)
        slot = find_node_slot(mapping, pshm_trim_whitespace(item + strlen(node)));
    else if (strcasecmp(item, "pmi") == 0)
        slot = pshm_get_pairs_slot(mapping);
    else if (strcasecmp(item, "job") != 0)
        return parse_ranks(mapping, item);
    return (struct pshm_slot_range){slot, slot, 1};
}

static void add_range(struct pshm_slot_ranges *selected, struct pshm_slot_range range)
{
    if (PSHM_RESERVE(selected->ranges, selected->capacity, selected->count + 1) < 0)
        pshm_exit_out_of_memory();
    selected->ranges[selected->count++] = range;
}

struct pshm_slot_ranges pshm_parse_slots(struct pshm_inspected_job *job, const char *list)
{
    PSHM_AUTO_FREE char *copy = list ? pshm_format("%s", list) : nullptr;
    struct pshm_slot_ranges selected = {};

    if (!list)
        add_range(&selected, (struct pshm_slot_range){0, pshm_get_pairs_slot(&job->mapping), 1});
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        add_range(&selected, parse_item(&job->mapping, pshm_trim_whitespace(item)));
    return selected;
}
