/* Arrays of pmix_info_t, built in an arena.
 *
 * A large job's info needs gigabytes. The arena keeps it off the heap, so that releasing it is fast
 * and does not affect the memory that the benchmark measures. */
#pragma once

#include <obstack.h>
#include <pmix.h>

struct infos {
    struct obstack *arena;
    pmix_info_t *items;
    size_t count, capacity;
};

/* An empty array in a new arena. */
struct infos infos_create(size_t capacity);
/* An empty array in the arena of `parent`. */
struct infos infos_create_nested(const struct infos *parent, size_t capacity);
/* Releases the arena, with every array and string in it. */
void infos_destroy(struct infos *infos);

/* What `value` points to must outlive the array. */
void infos_add(struct infos *infos, const char *key, pmix_value_t value);
void infos_add_u32(struct infos *infos, const char *key, uint32_t number);
void infos_add_string(struct infos *infos, const char *key, const char *string);
/* Also frees `string`. */
void infos_add_and_free_string(struct infos *infos, const char *key, char *string);
void infos_add_array(struct infos *infos, const char *key, const struct infos *nested);
