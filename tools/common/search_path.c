#include "tools/common/search_path.h"

#include <stdio.h>
#include <string.h>

bool pshm_search_path_contains(const char *list, const char *entry, const char *separators)
{
    for (const char *item = list ?: ""; *item; item += strspn(item, separators)) {
        size_t length = strcspn(item, separators);

        if (length == strlen(entry) && strncmp(item, entry, length) == 0)
            return true;
        item += length;
    }
    return false;
}

char *pshm_search_path_append(const char *list, const char *entry, const char *separators)
{
    char *joined = nullptr;

    if (!list || !*list)
        return strdup(entry);
    if (pshm_search_path_contains(list, entry, separators))
        return strdup(list);
    return asprintf(&joined, "%s%c%s", list, separators[0], entry) < 0 ? nullptr : joined;
}
