#include "tests/support/infos.h"

#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr int CHUNK_SIZE = 4 << 20;

static void *obstack_chunk_alloc(long size)
{
    void *chunk = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED)
        err(1, "mapping %ld bytes of job information", size);
    return chunk;
}

static void obstack_chunk_free(void *memory)
{
    const struct _obstack_chunk *chunk = memory;
    munmap(memory, chunk->limit - (char *)memory);
}

struct infos infos_create(size_t capacity)
{
    struct infos root = {.arena = allocate_zeroed(1, sizeof(*root.arena))};
    obstack_begin(root.arena, CHUNK_SIZE);
    return infos_create_nested(&root, capacity);
}

struct infos infos_create_nested(const struct infos *parent, size_t capacity)
{
    EXPECT(capacity < INT32_MAX / 2 / sizeof(pmix_info_t),
           "capacity %zu exceeds the maximum size of an obstack object", capacity);
    return (struct infos){
        .arena = parent->arena,
        .items = obstack_alloc(parent->arena, (int)(capacity * sizeof(pmix_info_t))),
        .capacity = capacity,
    };
}

void infos_destroy(struct infos *infos)
{
    obstack_free(infos->arena, nullptr);
    free(infos->arena);
}

void infos_add(struct infos *infos, const char *key, pmix_value_t value)
{
    EXPECT(infos->count < infos->capacity, "cannot add %s: capacity %zu is exhausted", key,
           infos->capacity);
    /* New anonymous mappings are zero-filled. */
    pmix_info_t *info = &infos->items[infos->count++];
    memcpy(info->key, key, strnlen(key, PMIX_MAX_KEYLEN));
    info->value = value;
}

void infos_add_u32(struct infos *infos, const char *key, uint32_t number)
{
    infos_add(infos, key, VALUE(PMIX_UINT32, uint32, number));
}

void infos_add_string(struct infos *infos, const char *key, const char *string)
{
    char *copy = obstack_copy0(infos->arena, string, (int)strlen(string));
    infos_add(infos, key, VALUE(PMIX_STRING, string, copy));
}

void infos_add_and_free_string(struct infos *infos, const char *key, char *string)
{
    infos_add_string(infos, key, string);
    free(string);
}

void infos_add_array(struct infos *infos, const char *key, const struct infos *nested)
{
    pmix_data_array_t *array = obstack_alloc(infos->arena, sizeof(*array));
    *array = (pmix_data_array_t){.type = PMIX_INFO, .size = nested->count, .array = nested->items};
    infos_add(infos, key, VALUE(PMIX_DATA_ARRAY, darray, array));
}
