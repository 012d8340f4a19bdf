#include "tools/inspect/commands/show_bytes.h"

#include "shmem/reader/verifier.h"
#include "shmem/util/array.h"
#include "tools/inspect/report.h"

#include <err.h>
#include <search.h>

struct key_total {
    uint64_t key;
    uint64_t value_count;
    uint64_t bytes; /* of its entries and their values */
};

struct totals {
    uint64_t sections[PSHM_SECTION_COUNT];
    void *tree; /* of struct key_total, by key */
    struct key_total **keys;
    size_t key_count;
    size_t key_capacity;
};

static int compare_keys(const void *a, const void *b)
{
    const struct key_total *first = a;
    const struct key_total *second = b;

    return (first->key > second->key) - (first->key < second->key);
}

static int compare_sizes_descending(const void *a, const void *b)
{
    const struct key_total *first = *(struct key_total *const *)a;
    const struct key_total *second = *(struct key_total *const *)b;

    return (first->bytes < second->bytes) - (first->bytes > second->bytes)
               ?: compare_keys(first, second);
}

static struct key_total *find_or_add_total(struct totals *totals, uint64_t key)
{
    struct key_total **found = tfind(&(struct key_total){.key = key}, &totals->tree, compare_keys);

    if (found)
        return *found;
    struct key_total *total = pshm_check_allocation(calloc(1, sizeof *total));
    total->key = key;
    if (!tsearch(total, &totals->tree, compare_keys) ||
        PSHM_RESERVE(totals->keys, totals->key_capacity, totals->key_count + 1) < 0)
        pshm_exit_out_of_memory();
    return totals->keys[totals->key_count++] = total;
}

static void count_entry(void *context, const struct pshm_entry *entry)
{
    struct key_total *total = find_or_add_total(context, entry->key);

    total->value_count++;
    total->bytes += sizeof *entry;
    if (entry->encoding != PSHM_ENCODING_INLINE)
        total->bytes += pshm_round_up(entry->size, PSHM_ALIGNMENT);
}

static void count_object(void *context, const struct pshm_object *object)
{
    struct totals *totals = context;

    totals->sections[object->section] += pshm_round_up(object->size, PSHM_ALIGNMENT);
}

static void report_key(struct pshm_mapping *mapping, const struct key_total *total)
{
    json_object *row = pshm_row_create();
    struct pshm_key key = {.text = ""};

    (void)pshm_read_name(mapping, total->key, &key); /* already verified */
    pshm_row_add_bytes(row, "key", key.text, key.length);
    pshm_row_add_number(row, "values", total->value_count);
    pshm_row_add_number(row, "bytes", total->bytes);
    pshm_report_row(row);
}

bool pshm_show_bytes(struct pshm_inspected_job *job)
{
    struct totals totals = {};
    struct pshm_verifier verifier = {.mapping = &job->mapping,
                                     .context = &totals,
                                     .on_object = count_object,
                                     .on_entry = count_entry};

    if (pshm_verify_segment(&verifier) < 0)
        errx(PSHM_EXIT_FAILED, "%s", verifier.failure.text);
    pshm_report_table("sections");
    for (enum pshm_section section = 0; section < PSHM_SECTION_COUNT; section++) {
        json_object *row = pshm_row_create();

        pshm_row_add_text(row, "section", pshm_get_section_name(section));
        pshm_row_add_number(row, "bytes", totals.sections[section]);
        pshm_report_row(row);
    }

    pshm_report_table("keys");
    if (totals.keys)
        qsort(totals.keys, totals.key_count, sizeof(struct key_total *), compare_sizes_descending);
    for (size_t i = 0; i < totals.key_count; i++)
        report_key(&job->mapping, totals.keys[i]);
    tdestroy(totals.tree, free);
    free(totals.keys);
    return verifier.error_count == 0;
}
