/* An element of the tree is one allocation: the key, its NUL, and the value. */
#include "shmem/util/string_map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_keys(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *pshm_string_map_get(const struct pshm_string_map *map, const char *key)
{
    char *const *element = tfind(key, &map->tree, compare_keys);

    return element ? strchr(*element, '\0') + 1 : nullptr;
}

struct successor_search {
    const char *key;
    const char **successor;
};

/* Never reports a match, so the search descends to a leaf, past ever closer successors. */
static int record_successor(const void *context, const void *element)
{
    const struct successor_search *search = context;

    if (strcmp(search->key, element) >= 0)
        return 1;
    *search->successor = element;
    return -1;
}

const char *pshm_string_map_get_next_key(const struct pshm_string_map *map, const char *key)
{
    const char *successor = nullptr;

    (void)tfind(&(struct successor_search){key, &successor}, &map->tree, record_successor);
    return successor;
}

bool pshm_string_map_set(struct pshm_string_map *map, const char *key, const char *value)
{
    char *added = malloc(strlen(key) + strlen(value) + 2);

    if (!added)
        return false;
    (void)stpcpy(stpcpy(added, key) + 1, value);

    char **element = tsearch(added, &map->tree, compare_keys);
    if (!element) {
        free(added);
        return false;
    }
    if (*element == added)
        map->count++;
    else
        free(*element);
    *element = added;
    return true;
}

bool pshm_string_map_remove(struct pshm_string_map *map, const char *key)
{
    char *const *element = tfind(key, &map->tree, compare_keys);
    char *removed = element ? *element : nullptr;

    if (!removed)
        return false;
    tdelete(key, &map->tree, compare_keys);
    free(removed);
    map->count--;
    return true;
}

void pshm_string_map_clear(struct pshm_string_map *map)
{
    tdestroy(map->tree, free);
    *map = (struct pshm_string_map){};
}
