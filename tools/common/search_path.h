/* Lists such as LD_PRELOAD and libpmix's component path. */
#pragma once

/* Any character of `separators` ends an item of `list`, which may be NULL. */
bool pshm_search_path_contains(const char *list, const char *entry, const char *separators);

/* Returns `list` with separators[0] and `entry` appended, unless it contains `entry`. The user's
 * entries stay first, as a sanitizer's runtime requires. The caller frees the result, which is NULL
 * if allocation fails. */
char *pshm_search_path_append(const char *list, const char *entry, const char *separators);
