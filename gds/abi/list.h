/* pmix_list_t: a circular list with a sentinel, of objects that start with a pmix_list_item_t. */
#pragma once

#include <stddef.h>

/* The first element if `item` is NULL. NULL after the last. */
void *pshm_list_get_next(const void *list, const void *item);
size_t pshm_list_get_count(const void *list);
void pshm_list_append(void *list, void *item);
/* The caller takes the list's reference to `item`. */
void pshm_list_remove(void *list, void *item);
