/* The keys of rank 0 are the candidates for columns. A first pass evaluates every layout for each:
 * the first value that maps to a cell becomes that cell's, and ranks that differ count as
 * exceptions. The layout with the fewest cells and exceptions is selected. A second pass writes the
 * exceptions, and visits only the ranks that can have any. */
#include "shmem/writer/job_map.h"

#include <sys/param.h>

#include "shmem/util/cleanup.h"
#include "shmem/writer/internal.h"

/* Each rank has a mask of the candidates that it has. The last bit stands for any other key. */
constexpr int MAX_CANDIDATES = 31;
constexpr int OTHER_KEY = MAX_CANDIDATES;

struct cell {
    bool is_set;
    struct pshm_value value;
};

struct layout_option {
    struct cell *cells; /* NULL if the layout cannot apply */
    uint32_t cell_count;
    uint64_t exceptions;
};

struct candidate {
    uint64_t key;
    uint32_t rank_count;
    struct layout_option options[PSHM_LAYOUT_COUNT];
    enum pshm_column_layout layout; /* PSHM_LAYOUT_COUNT if it does not become a column */
};

struct builder {
    struct pshm_writer *writer;
    pshm_get_proc_info_fn *get_proc_info;
    void *context;
    uint32_t rank_count;
    uint32_t *masks;
    unsigned candidate_count;
    struct candidate candidates[MAX_CANDIDATES];
};

static void clear_builder(struct builder *builder)
{
    for (unsigned i = 0; i < builder->candidate_count; i++)
        for (int layout = 0; layout < PSHM_LAYOUT_COUNT; layout++) {
            struct layout_option *option = &builder->candidates[i].options[layout];

            for (uint32_t cell = 0; option->cells && cell < option->cell_count; cell++)
                pshm_value_clear(&option->cells[cell].value);
            free(option->cells);
        }
    free(builder->masks);
}

static int fail_no_memory(const struct builder *builder)
{
    return pshm_fail(builder->writer->allocator.error, -ENOMEM, "no memory to build the job map");
}

/* How many cells each layout needs; 0 where it cannot apply. */
static void count_cells(const struct builder *builder, uint32_t counts[PSHM_LAYOUT_COUNT])
{
    counts[PSHM_LAYOUT_CONSTANT] = 1;
    counts[PSHM_LAYOUT_RANK_PLUS] = 1;
    counts[PSHM_LAYOUT_BY_NODE] = builder->writer->allocator.mapping.node_count;
    counts[PSHM_LAYOUT_BY_LOCAL_RANK] = 0;
    for (uint32_t rank = 0; rank < builder->rank_count; rank++) {
        const struct pshm_slot *slot = &builder->writer->slots[rank];

        if (slot->node == PSHM_NO_NODE)
            counts[PSHM_LAYOUT_BY_NODE] = 0;
        counts[PSHM_LAYOUT_BY_LOCAL_RANK] =
            MAX(counts[PSHM_LAYOUT_BY_LOCAL_RANK], slot->local_rank + 1U);
    }
}

static int add_candidates(struct builder *builder)
{
    const struct pshm_proc_value *values;
    size_t count;
    uint32_t cell_counts[PSHM_LAYOUT_COUNT];
    int rc = builder->get_proc_info(builder->context, 0, &values, &count);

    count_cells(builder, cell_counts);
    for (size_t i = 0; rc == 0 && i < MIN(count, MAX_CANDIDATES); i++) {
        struct candidate *candidate = &builder->candidates[builder->candidate_count++];
        bool is_32_bits =
            values[i].value.encoding == PSHM_ENCODING_INLINE && values[i].value.size == 4;

        candidate->key = values[i].key;
        for (int layout = 0; layout < PSHM_LAYOUT_COUNT; layout++) {
            struct layout_option *option = &candidate->options[layout];

            if (cell_counts[layout] == 0 || (layout == PSHM_LAYOUT_RANK_PLUS && !is_32_bits))
                continue;
            option->cell_count = cell_counts[layout];
            option->cells = calloc(option->cell_count, sizeof(*option->cells));
            if (!option->cells)
                return fail_no_memory(builder);
        }
    }
    return rc;
}

/* Ranks usually list their keys in the same order, so `hint` is tried first. */
static unsigned find_candidate(const struct builder *builder, uint64_t key, size_t hint)
{
    if (hint < builder->candidate_count && builder->candidates[hint].key == key)
        return (unsigned)hint;
    for (unsigned i = 0; i < builder->candidate_count; i++)
        if (builder->candidates[i].key == key)
            return i;
    return OTHER_KEY;
}

static struct cell *get_cell(const struct builder *builder, const struct candidate *candidate,
                             enum pshm_column_layout layout, uint32_t rank)
{
    return &candidate->options[layout]
                .cells[pshm_get_cell_index(layout, &builder->writer->slots[rank])];
}

static bool cell_matches(const struct cell *cell, enum pshm_column_layout layout, uint32_t rank,
                         const struct pshm_value *value)
{
    struct pshm_value derived = cell->value;

    if (layout == PSHM_LAYOUT_RANK_PLUS)
        derived.scalar = (uint32_t)(derived.scalar + rank);
    return pshm_value_equal(&derived, value);
}

static int evaluate_layouts(struct builder *builder, struct candidate *candidate, uint32_t rank,
                            const struct pshm_value *value)
{
    candidate->rank_count++;
    for (enum pshm_column_layout layout = 0; layout < PSHM_LAYOUT_COUNT; layout++) {
        if (!candidate->options[layout].cells)
            continue;

        struct cell *cell = get_cell(builder, candidate, layout, rank);
        if (cell->is_set) {
            candidate->options[layout].exceptions += !cell_matches(cell, layout, rank, value);
            continue;
        }
        *cell = (struct cell){.is_set = true, .value = *value};
        if (!pshm_value_own(&cell->value))
            return fail_no_memory(builder);
    }
    return 0;
}

static int evaluate_rank(struct builder *builder, uint32_t rank)
{
    const struct pshm_proc_value *values;
    size_t count;
    int rc = builder->get_proc_info(builder->context, rank, &values, &count);

    for (size_t i = 0; rc == 0 && i < count; i++) {
        unsigned index = find_candidate(builder, values[i].key, i);

        builder->masks[rank] |= UINT32_C(1) << index;
        if (index != OTHER_KEY)
            rc = evaluate_layouts(builder, &builder->candidates[index], rank, &values[i].value);
    }
    return rc;
}

static enum pshm_column_layout select_layout(const struct builder *builder,
                                             const struct candidate *candidate)
{
    enum pshm_column_layout best = PSHM_LAYOUT_COUNT;
    uint64_t lowest = UINT64_MAX;

    if (candidate->rank_count < builder->rank_count)
        return best;
    for (enum pshm_column_layout layout = 0; layout < PSHM_LAYOUT_COUNT; layout++) {
        const struct layout_option *option = &candidate->options[layout];

        if (option->cells && option->cell_count + option->exceptions < lowest) {
            lowest = option->cell_count + option->exceptions;
            best = layout;
        }
    }
    return best;
}

static int write_column(struct pshm_writer *writer, const struct candidate *candidate)
{
    struct pshm_header *header = writer->allocator.header;
    const struct layout_option *option = &candidate->options[candidate->layout];
    struct pshm_column *column = pshm_allocator_resolve(
        &writer->allocator, header->columns + header->column_count++ * sizeof(*column));

    *column = (struct pshm_column){
        .key = candidate->key, .cell_count = option->cell_count, .layout = candidate->layout};
    ((struct pshm_name *)pshm_allocator_resolve(&writer->allocator, column->key))->value =
        header->column_count;

    int rc = pshm_allocator_allocate(
        &writer->allocator, option->cell_count * sizeof(struct pshm_entry), &column->cells);
    struct pshm_entry *cells = pshm_allocator_resolve(&writer->allocator, column->cells);
    for (uint32_t i = 0; rc == 0 && i < option->cell_count; i++) {
        cells[i] = (struct pshm_entry){.key = column->key, .scope_mask = PSHM_SCOPE_INTERNAL};
        rc = pshm_allocator_copy_value(&writer->allocator, &option->cells[i].value, &cells[i]);
    }
    return rc;
}

/* Sets *exception_mask to the mask of the keys that some rank must hold in its job data. */
static int write_columns(struct builder *builder, uint32_t *exception_mask)
{
    struct pshm_writer *writer = builder->writer;
    unsigned count = 0;

    *exception_mask = UINT32_C(1) << OTHER_KEY;
    for (unsigned i = 0; i < builder->candidate_count; i++) {
        struct candidate *candidate = &builder->candidates[i];

        candidate->layout = select_layout(builder, candidate);
        count += candidate->layout != PSHM_LAYOUT_COUNT;
        if (candidate->layout == PSHM_LAYOUT_COUNT ||
            candidate->options[candidate->layout].exceptions > 0)
            *exception_mask |= UINT32_C(1) << i;
    }

    int rc = pshm_allocator_allocate(&writer->allocator, count * sizeof(struct pshm_column),
                                     &writer->allocator.header->columns);
    for (unsigned i = 0; rc == 0 && i < builder->candidate_count; i++)
        if (builder->candidates[i].layout != PSHM_LAYOUT_COUNT)
            rc = write_column(writer, &builder->candidates[i]);
    return rc;
}

static bool column_matches(const struct builder *builder, unsigned index, uint32_t rank,
                           const struct pshm_value *value)
{
    if (index == OTHER_KEY)
        return false;

    const struct candidate *candidate = &builder->candidates[index];
    return candidate->layout != PSHM_LAYOUT_COUNT &&
           cell_matches(get_cell(builder, candidate, candidate->layout, rank), candidate->layout,
                        rank, value);
}

static int write_exceptions(struct builder *builder, uint32_t rank)
{
    const struct pshm_proc_value *values;
    size_t count;
    int rc = builder->get_proc_info(builder->context, rank, &values, &count);

    pshm_writer_begin(builder->writer, rank);
    for (size_t i = 0; rc == 0 && i < count; i++)
        if (!column_matches(builder, find_candidate(builder, values[i].key, i), rank,
                            &values[i].value))
            rc = pshm_writer_put(builder->writer, values[i].key, PSHM_SCOPE_INTERNAL,
                                 &values[i].value);
    pshm_writer_commit(builder->writer);
    builder->writer->slots[rank].job_data =
        atomic_exchange(&builder->writer->slots[rank].record, 0);
    return rc;
}

int pshm_write_job_map(struct pshm_writer *writer, pshm_get_proc_info_fn *get_proc_info,
                       void *context)
{
    PSHM_CLEANUP(clear_builder)
    struct builder builder = {
        .writer = writer,
        .get_proc_info = get_proc_info,
        .context = context,
        .rank_count = writer->allocator.mapping.rank_count,
    };
    uint32_t exception_mask = 0;

    if (builder.rank_count == 0)
        return 0;
    builder.masks = calloc(builder.rank_count, sizeof(*builder.masks));

    int rc = builder.masks ? add_candidates(&builder) : fail_no_memory(&builder);
    for (uint32_t rank = 0; rc == 0 && rank < builder.rank_count; rank++)
        rc = evaluate_rank(&builder, rank);
    if (rc == 0)
        rc = write_columns(&builder, &exception_mask);
    for (uint32_t rank = 0; rc == 0 && rank < builder.rank_count; rank++)
        if (builder.masks[rank] & exception_mask)
            rc = write_exceptions(&builder, rank);
    return rc;
}
