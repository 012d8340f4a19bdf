/* A map from strings to strings, which owns copies of both. */
#pragma once

#include <stddef.h>

/* All zero is an empty map. */
struct pshm_string_map {
    void *tree;
    size_t count;
};

/* NULL if the key is absent. The result is valid until that key is next changed. */
const char *pshm_string_map_get(const struct pshm_string_map *map, const char *key);
/* The first key after `key` in byte order, or NULL. It is valid until that key is next changed. */
const char *pshm_string_map_get_next_key(const struct pshm_string_map *map, const char *key);
/* Returns false, and changes nothing, if there is no memory. */
bool pshm_string_map_set(struct pshm_string_map *map, const char *key, const char *value);
/* Returns false if the key is absent. */
bool pshm_string_map_remove(struct pshm_string_map *map, const char *key);
void pshm_string_map_clear(struct pshm_string_map *map);
