#include "pmi/client/clique.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "shmem/util/cleanup.h"
#include "shmem/util/parse.h"

#define MAPPING_PREFIX "(vector"

/* The node of each of the first `count` ranks. */
struct rank_map {
    unsigned *nodes;
    size_t count;
    size_t size; /* of the job; ranks beyond it are dropped */
};

/* Returns the text after the block, or NULL. */
static const char *append_block(struct rank_map *map, const char *text)
{
    unsigned first_node;
    unsigned node_count = 1;
    unsigned ranks_per_node = 1;
    int length = 0;

    // NOLINTBEGIN(*-number-conversion,cert-err34-c): the widths keep each number in range
    if (*text == '(')
        (void)sscanf(text, "(%9u,%9u,%9u)%n", &first_node, &node_count, &ranks_per_node, &length);
    else
        (void)sscanf(text, "%9u%n", &first_node, &length);
    // NOLINTEND(*-number-conversion,cert-err34-c)
    if (length == 0)
        return nullptr;
    for (uint64_t i = 0; i < (uint64_t)node_count * ranks_per_node && map->count < map->size; i++)
        map->nodes[map->count++] = first_node + (unsigned)(i / ranks_per_node);
    return text + length;
}

/* Repeats the ranks from `start` on, until they occur `total_count` times. */
static void repeat_ranks(struct rank_map *map, size_t start, unsigned long total_count)
{
    size_t period = map->count - start;

    for (; period > 0 && map->count < map->size && (map->count - start) / period < total_count;
         map->count++)
        map->nodes[map->count] = map->nodes[map->count - period];
}

static bool parse_mapping(const char *text, struct rank_map *map)
{
    size_t group_start = 0;

    if (!pshm_has_prefix(text, MAPPING_PREFIX))
        return false;
    for (text += strlen(MAPPING_PREFIX); *text == ',';) {
        text += 1 + strspn(text + 1, " ");
        if (*text == '[') {
            group_start = map->count;
            text++;
        }
        text = append_block(map, text);
        if (!text)
            return false;
        if (pshm_has_prefix(text, "]x")) {
            char *end;

            repeat_ranks(map, group_start, strtoul(text + strlen("]x"), &end, 10));
            text = end;
        }
    }
    repeat_ranks(map, 0, ULONG_MAX);
    return *text == ')' && map->count == map->size;
}

int pshm_find_clique(const char *mapping, int rank, int size, int ranks[], int capacity)
{
    PSHM_AUTO_FREE unsigned *nodes = calloc((size_t)size, sizeof(*nodes));
    int count = 0;

    if (!nodes || !parse_mapping(mapping, &(struct rank_map){nodes, 0, (size_t)size}))
        return -1;
    for (int peer = 0; peer < size; peer++)
        if (nodes[peer] == nodes[rank] && count++ < capacity)
            ranks[count - 1] = peer;
    return count;
}

int pshm_parse_int_list(const char *list, int numbers[], int capacity)
{
    for (int count = 0;; count++) {
        char *end;
        long number = strtol(list, &end, 10);

        if (end == list || (*end && *end != ',') || number < INT_MIN || number > INT_MAX)
            return -1;
        if (count < capacity)
            numbers[count] = (int)number;
        if (!*end)
            return count + 1;
        list = end + 1;
    }
}
