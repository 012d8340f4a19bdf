/* Blocks are split to the exact size requested. Adjacent blocks are merged only when a request
 * fails and much has been freed since the last merge. The usual case, a value replaced by one of
 * the same size, then takes constant time. */
#include "shmem/writer/free_list.h"

#include <stdcountof.h>

#include "shmem/util/array.h"
#include "shmem/util/cleanup.h"

/* How many blocks of the request's own bin are tried. Any block of a higher bin fits. */
constexpr int MAX_PROBES = 8;

static unsigned get_bin_index(uint64_t size)
{
    return 63U - (unsigned)__builtin_clzll(size);
}

static void insert_block(struct pshm_free_list *list, struct pshm_block block)
{
    if (block.size == 0)
        return;

    struct pshm_bin *bin = &list->bins[get_bin_index(block.size)];
    if (PSHM_RESERVE(bin->blocks, bin->capacity, bin->count + 1) < 0)
        return;
    bin->blocks[bin->count++] = block;
    list->filled_bins |= UINT64_C(1) << get_bin_index(block.size);
    list->block_count++;
    list->bytes += block.size;
}

static struct pshm_block remove_block(struct pshm_free_list *list, unsigned bin_index, size_t index)
{
    struct pshm_bin *bin = &list->bins[bin_index];
    struct pshm_block block = bin->blocks[index];

    bin->blocks[index] = bin->blocks[--bin->count];
    if (bin->count == 0)
        list->filled_bins &= ~(UINT64_C(1) << bin_index);
    list->block_count--;
    list->bytes -= block.size;
    return block;
}

/* `bins` is a mask with at least one filled bin. */
static struct pshm_block remove_smallest(struct pshm_free_list *list, uint64_t bins)
{
    unsigned bin_index = (unsigned)__builtin_ctzll(bins);

    return remove_block(list, bin_index, list->bins[bin_index].count - 1);
}

static struct pshm_block remove_fit(struct pshm_free_list *list, uint64_t size)
{
    unsigned bin_index = get_bin_index(size);
    const struct pshm_bin *bin = &list->bins[bin_index];
    uint64_t higher = list->filled_bins & ~((UINT64_C(2) << bin_index) - 1);

    for (size_t probe = 1; probe <= bin->count && probe <= MAX_PROBES; probe++)
        if (bin->blocks[bin->count - probe].size >= size)
            return remove_block(list, bin_index, bin->count - probe);
    return higher ? remove_smallest(list, higher) : (struct pshm_block){};
}

static int compare_offsets(const void *left, const void *right)
{
    const struct pshm_block *a = left;
    const struct pshm_block *b = right;

    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void merge_adjacent_blocks(struct pshm_free_list *list)
{
    size_t count = list->block_count;
    PSHM_AUTO_FREE struct pshm_block *blocks = calloc(count, sizeof(*blocks));

    list->bytes_since_merge = 0;
    if (!blocks)
        return;
    for (size_t i = 0; i < count; i++)
        blocks[i] = remove_smallest(list, list->filled_bins);
    qsort(blocks, count, sizeof(*blocks), compare_offsets);

    struct pshm_block run = blocks[0];
    for (size_t i = 1; i < count; i++) {
        if (run.offset + run.size == blocks[i].offset) {
            run.size += blocks[i].size;
        } else {
            insert_block(list, run);
            run = blocks[i];
        }
    }
    insert_block(list, run);
}

void pshm_free_list_add(struct pshm_free_list *list, struct pshm_block block)
{
    insert_block(list, block);
    list->bytes_since_merge += block.size;
}

uint64_t pshm_free_list_allocate(struct pshm_free_list *list, uint64_t size)
{
    if (list->bytes < size)
        return 0;

    struct pshm_block block = remove_fit(list, size);
    if (block.size == 0 && list->bytes_since_merge > list->bytes / 4) {
        merge_adjacent_blocks(list);
        block = remove_fit(list, size);
    }
    if (block.size == 0)
        return 0;
    insert_block(list,
                 (struct pshm_block){.offset = block.offset + size, .size = block.size - size});
    return block.offset;
}

void pshm_free_list_clear(struct pshm_free_list *list)
{
    for (size_t i = 0; i < countof(list->bins); i++)
        free(list->bins[i].blocks);
    *list = (struct pshm_free_list){};
}
