#include "gds/abi/buffer.h"

#include "gds/abi/layout.h"
#include "gds/abi/list.h"

enum buffer_type : uint8_t {
    BUFFER_UNDEFINED,
    BUFFER_PLAIN,
    BUFFER_DESCRIBED
};

/* What follows the object header in a pmix_buffer_t. */
struct contents {
    enum buffer_type type;
    char *start;
    char *write_position;
    char *read_position;
    size_t capacity;
    size_t size;
};

/* The start of pmix_bfrops_module_t. */
struct bfrops_module {
    const char *name;
    void *init;
    void *finalize;
    pmix_status_t (*pack)(struct pshm_buffer *buffer, const void *items, int32_t count,
                          pmix_data_type_t type);
    pmix_status_t (*unpack)(struct pshm_buffer *buffer, void *items, int32_t *count,
                            pmix_data_type_t type);
    void *copy;
    void *print;
    pmix_status_t (*copy_payload)(struct pshm_buffer *buffer, struct pshm_buffer *source);
    void *transfer_value;
    void *load_value;
    void *unload_value;
    int (*compare_values)(const pmix_value_t *left, const pmix_value_t *right); /* 0 if equal */
};

/* The start of a namespace's pmix_personality_t. */
struct personality {
    enum buffer_type buffer_type;
    const struct bfrops_module *bfrops;
};

static struct contents *get_contents(const struct pshm_buffer *buffer)
{
    return &PSHM_MEMBER(buffer, pshm_layout.object_size, struct contents);
}

static const struct bfrops_module *get_module(const struct pshm_bfrops *bfrops)
{
    return bfrops->module;
}

static enum buffer_type get_buffer_type(const struct pshm_bfrops *bfrops)
{
    return bfrops->is_described ? BUFFER_DESCRIBED : BUFFER_PLAIN;
}

/* An empty buffer takes the type of its first item. */
static bool set_buffer_type(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops)
{
    struct contents *contents = get_contents(buffer);

    if (contents->type == BUFFER_UNDEFINED)
        contents->type = get_buffer_type(bfrops);
    return contents->type == get_buffer_type(bfrops);
}

struct pshm_bfrops pshm_find_bfrops(const char *name, bool is_described)
{
    const struct bfrops_module *module = pshm_libpmix.assign_bfrops(name);

    return (struct pshm_bfrops){module, module ? module->name : nullptr,
                                .is_described = is_described};
}

struct pshm_bfrops pshm_peer_get_bfrops(const struct pmix_peer_t *peer)
{
    const void *nspace = PSHM_MEMBER(peer, pshm_layout.object_size, void *);
    const struct personality *personality =
        &PSHM_MEMBER(nspace, pshm_layout.nspace_personality, struct personality);

    return (struct pshm_bfrops){personality->bfrops, personality->bfrops->name,
                                .is_described = personality->buffer_type == BUFFER_DESCRIBED};
}

bool pshm_are_values_equal(const struct pshm_bfrops *bfrops, const pmix_value_t *left,
                           const pmix_value_t *right)
{
    const struct bfrops_module *module = bfrops->module ?: bfrops->v3_module;

    return module->compare_values(left, right) == 0;
}

void pshm_buffer_destroy(struct pshm_buffer *buffer)
{
    free(get_contents(buffer)->start);
    *buffer = (struct pshm_buffer){};
}

void pshm_buffer_truncate(struct pshm_buffer *buffer)
{
    struct contents *contents = get_contents(buffer);

    contents->write_position = contents->read_position = contents->start;
    contents->size = 0;
}

void pshm_buffer_borrow(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                        pmix_byte_object_t bytes)
{
    *buffer = (struct pshm_buffer){};
    *get_contents(buffer) = (struct contents){
        .type = get_buffer_type(bfrops),
        .start = bytes.bytes,
        .read_position = bytes.bytes,
        .write_position = bytes.bytes ? bytes.bytes + bytes.size : nullptr,
        .capacity = bytes.size,
        .size = bytes.size,
    };
}

pmix_byte_object_t pshm_buffer_get_unread(const struct pshm_buffer *buffer)
{
    const struct contents *contents = get_contents(buffer);

    return (pmix_byte_object_t){contents->read_position,
                                (size_t)(contents->write_position - contents->read_position)};
}

void pshm_buffer_skip(struct pshm_buffer *buffer, size_t size)
{
    get_contents(buffer)->read_position += size;
}

pmix_status_t pshm_buffer_pack(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                               const void *item, pmix_data_type_t type)
{
    return bfrops->module && set_buffer_type(buffer, bfrops)
               ? get_module(bfrops)->pack(buffer, item, 1, type)
               : PMIX_ERR_PACK_MISMATCH;
}

pmix_status_t pshm_buffer_unpack(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                 void *item, pmix_data_type_t type)
{
    int32_t count = 1;

    return get_contents(buffer)->type == get_buffer_type(bfrops)
               ? get_module(bfrops)->unpack(buffer, item, &count, type)
               : PMIX_ERR_UNPACK_FAILURE;
}

pmix_status_t pshm_buffer_pack_kv(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                  const char *key, const pmix_value_t *value)
{
    struct pshm_kvs kval = {}; /* larger than a pmix_kval_t, of which only the end is read */

    *pshm_kval_get_kv(&kval) = (struct pshm_kv){(char *)key, (pmix_value_t *)value};
    return pshm_buffer_pack(buffer, bfrops, &kval, PMIX_KVAL);
}

pmix_status_t pshm_buffer_unpack_kv(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                    struct pshm_kvs *kvs)
{
    void *kval = pshm_object_create(pshm_libpmix.kval_class);

    if (!kval)
        return PMIX_ERR_NOMEM;

    pmix_status_t status = pshm_buffer_unpack(buffer, bfrops, kval, PMIX_KVAL);
    if (status == PMIX_SUCCESS) {
        pshm_list_append(kvs, kval);
    } else {
        /* libpmix cannot destruct a partly unpacked value safely. */
        pshm_kval_get_kv(kval)->value = nullptr;
        pshm_object_release(kval);
    }
    return status;
}

pmix_status_t pshm_buffer_pack_kvs(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                   const struct pshm_kvs *kvs)
{
    pmix_status_t status = PMIX_SUCCESS;

    PSHM_KVS_FOREACH (kv, kvs)
        if (status == PMIX_SUCCESS)
            status = pshm_buffer_pack_kv(buffer, bfrops, kv->key, kv->value);
    return status;
}

pmix_status_t pshm_buffer_unpack_kvs(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                     struct pshm_kvs *kvs)
{
    pmix_status_t status = PMIX_SUCCESS;

    while (status == PMIX_SUCCESS && pshm_buffer_get_unread(buffer).size > 0)
        status = pshm_buffer_unpack_kv(buffer, bfrops, kvs);
    return status;
}

pmix_status_t pshm_buffer_pack_proc_blob(struct pshm_buffer *buffer,
                                         const struct pshm_bfrops *bfrops, pmix_rank_t rank,
                                         const struct pshm_kvs *kvs)
{
    PSHM_AUTO_BUFFER struct pshm_buffer blob = {};
    pmix_status_t status = pshm_buffer_pack(&blob, bfrops, &rank, PMIX_PROC_RANK);

    if (status == PMIX_SUCCESS)
        status = pshm_buffer_pack_kvs(&blob, bfrops, kvs);

    const pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = pshm_buffer_get_unread(&blob)};
    return status == PMIX_SUCCESS ? pshm_buffer_pack_kv(buffer, bfrops, PMIX_PROC_BLOB, &value)
                                  : status;
}

pmix_status_t pshm_buffer_append(struct pshm_buffer *buffer, const struct pshm_bfrops *bfrops,
                                 struct pshm_buffer *source)
{
    return set_buffer_type(buffer, bfrops) ? get_module(bfrops)->copy_payload(buffer, source)
                                           : PMIX_ERR_PACK_MISMATCH;
}
