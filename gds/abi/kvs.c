#include "gds/abi/kvs.h"

#include "gds/abi/layout.h"
#include "gds/abi/list.h"

struct pshm_kv *pshm_kval_get_kv(const void *kval)
{
    return &PSHM_MEMBER(kval, pshm_layout.item_size, struct pshm_kv);
}

static void *get_kval(const struct pshm_kv *kv)
{
    return (char *)kv - pshm_layout.item_size;
}

void pshm_value_destruct(pmix_value_t *value)
{
    if (pshm_libpmix.destruct_value) {
        pshm_libpmix.destruct_value(value);
        return;
    }

    /* Before 4.2 the function is inline, and is reached through a pmix_kval_t that owns a value. */
    struct pshm_kvs kval = {};
    pmix_value_t *copy = malloc(sizeof(*copy));
    if (!copy)
        return;
    *copy = *value;
    pshm_object_construct(&kval, pshm_libpmix.kval_class);
    pshm_kval_get_kv(&kval)->value = copy;
    pshm_object_destruct(&kval);
}

void pshm_kvs_init(struct pshm_kvs *kvs)
{
    /* libpmix 4.2.2 does not initialize the sentinel's mutex. */
    memset(kvs, 0, pshm_libpmix.list_class->size);
    pshm_object_construct(kvs, pshm_libpmix.list_class);
}

void pshm_kvs_destroy(struct pshm_kvs *kvs)
{
    PSHM_KVS_FOREACH (kv, kvs)
        pshm_kvs_remove(kvs, kv);
}

size_t pshm_kvs_get_count(const struct pshm_kvs *kvs)
{
    return pshm_list_get_count(kvs);
}

struct pshm_kv *pshm_kvs_get_next(const struct pshm_kvs *kvs, const struct pshm_kv *kv)
{
    void *next = pshm_list_get_next(kvs, kv ? get_kval(kv) : nullptr);

    return next ? pshm_kval_get_kv(next) : nullptr;
}

pmix_status_t pshm_kvs_append(struct pshm_kvs *kvs, const char *key, pmix_value_t *value)
{
    void *kval = pshm_object_create(pshm_libpmix.kval_class);
    struct pshm_kv *kv = kval ? pshm_kval_get_kv(kval) : nullptr;

    if (kv && (kv->key = strdup(key)) && (kv->value = malloc(sizeof(*value)))) {
        *kv->value = *value;
        pshm_list_append(kvs, kval);
        return PMIX_SUCCESS;
    }
    if (kval)
        pshm_object_release(kval);
    pshm_value_destruct(value);
    return PMIX_ERR_NOMEM;
}

void pshm_kvs_splice(struct pshm_kvs *kvs, struct pshm_kvs *source)
{
    for (void *kval; (kval = pshm_list_get_next(source, nullptr));) {
        pshm_list_remove(source, kval);
        pshm_list_append(kvs, kval);
    }
}

void pshm_kvs_remove(struct pshm_kvs *kvs, struct pshm_kv *kv)
{
    pshm_list_remove(kvs, get_kval(kv));
    pshm_object_release(get_kval(kv));
}
