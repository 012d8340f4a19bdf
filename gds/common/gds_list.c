#include "gds/common/gds_list.h"

#include <ctype.h>
#include <string.h>

#include "shmem/util/parse.h"

enum pshm_gds_match pshm_match_gds_list(const char *list, const char *name)
{
    struct pshm_string_view items = pshm_trim_string(list);

    if (items.length == 0)
        return PSHM_GDS_EMPTY;
    if (items.start[0] != '^')
        return pshm_list_contains(items, name) ? PSHM_GDS_INCLUDED : PSHM_GDS_NOT_INCLUDED;
    items = pshm_trim_range(items.start + 1, items.length - 1);
    return pshm_list_contains(items, name) ? PSHM_GDS_EXCLUDED : PSHM_GDS_NOT_EXCLUDED;
}

bool pshm_gds_list_includes(const char *list, const char *name)
{
    return pshm_match_gds_list(list, name) == PSHM_GDS_INCLUDED;
}

char *pshm_normalize_gds_list(const char *list)
{
    char *normalized = strdup(list ?: "");
    char *end = normalized;

    if (!normalized)
        return nullptr;
    for (const char *next = normalized; *next; next++)
        if (pshm_trim_range(next, 1).length > 0)
            *end++ = (char)tolower((unsigned char)*next);
    *end = '\0';
    return normalized;
}
