#include "gds/server/proc_info.h"

#include "gds/libpmix/info.h"
#include "gds/libpmix/version.h"
#include "gds/server/transaction.h"
#include "gds/value/codec.h"
#include "shmem/util/array.h"
#include "shmem/writer/job_map.h"

enum derived_key {
    HOSTNAME,
    NODEID,
    LOCAL_RANK,
    NODE_RANK,
    APPNUM,
    DERIVED_COUNT
};

static const char *const derived_names[DERIVED_COUNT] = {
    PMIX_HOSTNAME, PMIX_NODEID, PMIX_LOCAL_RANK, PMIX_NODE_RANK, PMIX_APPNUM,
};

/* Most ranks have the same key as the previous rank at each index of their arrays. */
constexpr int KEY_CACHE_SIZE = 32;
constexpr int PREFETCH_DISTANCE = 2; /* in ranks */

struct builder {
    struct pshm_job *job;
    const struct pshm_job_info *parsed;
    struct pshm_proc_data **by_rank;
    bool has_distinct_node_ids;
    uint64_t derived_keys[DERIVED_COUNT];
    struct pshm_key key_cache[KEY_CACHE_SIZE];

    /* Of the current rank. */
    struct pshm_proc_value *values;
    size_t count;
    size_t capacity;
    uint64_t key_filter; /* a Bloom filter of the keys in `values` */
};

static void clear_values(struct builder *builder)
{
    while (builder->count > 0)
        pshm_encoded_clear(&builder->values[--builder->count].value);
    builder->key_filter = 0;
}

static void destroy_builder(struct builder *builder)
{
    clear_values(builder);
    free(builder->values);
    free(builder->by_rank);
}

static bool fail_no_memory(const struct builder *builder)
{
    return pshm_fail(&builder->job->error, false, "there is no memory to parse the proc data");
}

/* `values` must have capacity for it. A value of the same key is replaced only if `overrides`. */
static void set_value(struct builder *builder, uint64_t key, struct pshm_value value,
                      bool overrides)
{
    uint64_t bit = UINT64_C(1) << (key / PSHM_ALIGNMENT % 64);

    for (size_t i = 0; builder->key_filter & bit && i < builder->count; i++)
        if (builder->values[i].key == key) {
            if (overrides) {
                pshm_encoded_clear(&builder->values[i].value);
                builder->values[i].value = value;
            }
            return;
        }
    builder->key_filter |= bit;
    builder->values[builder->count++] = (struct pshm_proc_value){key, value};
}

static bool intern_key(const struct builder *builder, const char *name, struct pshm_key *key)
{
    struct pshm_hashed_string hashed = pshm_hash_string(name);

    return pshm_writer_intern(builder->job->writer, PSHM_KEYS, &hashed, 0, key) == 0;
}

static bool add_host_value(struct builder *builder, const pmix_info_t *info, size_t index)
{
    struct pshm_key *key = &builder->key_cache[index % KEY_CACHE_SIZE];
    struct pshm_storage_key storage_key;
    struct pshm_value value;

    if (!pshm_job_encode(builder->job, PSHM_SCOPE_INTERNAL, info->key, &info->value, &storage_key,
                         &value))
        return false;
    if ((!key->text || strcmp(key->text, storage_key.name) != 0) &&
        !intern_key(builder, storage_key.name, key)) {
        pshm_encoded_clear(&value);
        return false;
    }
    set_value(builder, key->offset, value, true);
    return true;
}

static void derive_number(struct builder *builder, enum derived_key key, pmix_data_type_t type,
                          uint32_t number, bool overrides)
{
    const struct pshm_value value = {.scalar = number,
                                     .size = type == PMIX_UINT16 ? 2 : 4,
                                     .type = type,
                                     .encoding = PSHM_ENCODING_INLINE};

    set_value(builder, builder->derived_keys[key], value, overrides);
}

static void derive_location(struct builder *builder, const struct pshm_slot *slot)
{
    char *hostname = builder->parsed->hostnames[slot->node];
    const struct pshm_value name = {.bytes = hostname,
                                    .size = (uint32_t)strlen(hostname) + 1,
                                    .type = PMIX_STRING,
                                    .encoding = PSHM_ENCODING_STRING};

    set_value(builder, builder->derived_keys[HOSTNAME], name, !PSHM_HASH_DERIVES_LOCATIONS);
    derive_number(builder, NODEID, PMIX_UINT32, slot->node, !builder->has_distinct_node_ids);
    derive_number(builder, LOCAL_RANK, PMIX_UINT16, slot->local_rank, false);
    derive_number(builder, NODE_RANK, PMIX_UINT16, slot->local_rank, false);
}

static void prefetch_proc_data(const struct builder *builder, uint32_t rank)
{
    const struct pshm_proc_data *proc =
        rank < builder->parsed->rank_count ? builder->by_rank[rank] : nullptr;

    for (size_t i = 0; proc && i < proc->count; i++)
        pshm_prefetch_info(&proc->infos[i]);
}

/* `proc` may be NULL. */
static bool find_number(const struct pshm_proc_data *proc, const char *key, uint32_t *number)
{
    const pmix_info_t *info = proc ? pshm_find_info(proc->infos, proc->count, key) : nullptr;

    return info && pshm_read_uint32(&info->value, number);
}

static int get_proc_info(void *context, uint32_t rank, const struct pshm_proc_value **values,
                         size_t *count)
{
    struct builder *builder = context;
    const struct pshm_slot *slot = &builder->job->segment.mapping->slots[rank];
    const struct pshm_proc_data *proc = builder->by_rank[rank];
    size_t host_count = proc ? proc->count : 0;

    prefetch_proc_data(builder, rank + PREFETCH_DISTANCE);
    clear_values(builder);
    if (PSHM_RESERVE(builder->values, builder->capacity, host_count + DERIVED_COUNT) < 0) {
        (void)fail_no_memory(builder);
        return -ENOMEM;
    }
    for (size_t i = 0; i < host_count; i++)
        if (i != proc->rank_index && !add_host_value(builder, &proc->infos[i], i))
            return -ECANCELED;
    if (proc)
        derive_number(builder, APPNUM, PMIX_UINT32, 0, false);
    if (!find_number(proc, PMIX_APPNUM, &builder->parsed->app_numbers[rank]))
        builder->parsed->app_numbers[rank] = PSHM_NO_APP;
    if (slot->node != PSHM_NO_NODE)
        derive_location(builder, slot);
    *values = builder->values;
    *count = builder->count;
    return 0;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

/* Slurm 24.11 gives every rank the id of the server's own node. */
static bool check_node_ids(struct builder *builder)
{
    const struct pshm_job_info *parsed = builder->parsed;
    PSHM_AUTO_FREE uint32_t *ids = calloc((size_t)parsed->node_count + 1, sizeof(*ids));
    size_t count = 0;

    if (!ids)
        return fail_no_memory(builder);
    for (uint32_t node = 0; node < parsed->node_count; node++)
        if (find_number(builder->by_rank[strtoul(parsed->peers[node], nullptr, 10)], PMIX_NODEID,
                        &ids[count]))
            count++;
    qsort(ids, count, sizeof(*ids), compare_ids);
    builder->has_distinct_node_ids = true;
    for (size_t i = 1; i < count; i++)
        builder->has_distinct_node_ids &= ids[i] != ids[i - 1];
    return true;
}

bool pshm_write_proc_info(struct pshm_job *job, struct pshm_job_info *parsed)
{
    PSHM_CLEANUP(destroy_builder) struct builder builder = {.job = job, .parsed = parsed};

    builder.by_rank = calloc(parsed->rank_count, sizeof(struct pshm_proc_data *));
    parsed->app_numbers = calloc(parsed->rank_count, sizeof(*parsed->app_numbers));
    if (!builder.by_rank || !parsed->app_numbers)
        return fail_no_memory(&builder);
    for (size_t i = parsed->proc_count; i-- > 0;)
        if (parsed->procs[i].rank < parsed->rank_count)
            builder.by_rank[parsed->procs[i].rank] = &parsed->procs[i];
    for (size_t i = 0; i < DERIVED_COUNT; i++) {
        struct pshm_key key;

        if (!intern_key(&builder, derived_names[i], &key))
            return false;
        builder.derived_keys[i] = key.offset;
    }
    if (!check_node_ids(&builder) || pshm_write_job_map(job->writer, get_proc_info, &builder) < 0)
        return false;
    for (uint32_t rank = 0; rank < parsed->rank_count; rank++)
        if (builder.by_rank[rank])
            builder.by_rank[rank]->value = nullptr;
    return true;
}
