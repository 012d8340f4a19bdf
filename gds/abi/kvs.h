/* Lists of keys and values, the form in which libpmix receives the result of a fetch. */
#pragma once

#include "gds/abi/types.h"

/* An element. The list owns both members. */
struct pshm_kv {
    char *key;
    pmix_value_t *value;
};

/* Declares a list that is destroyed at the end of the scope. */
#define PSHM_SCOPED_KVS(name)                            \
    PSHM_CLEANUP(pshm_kvs_destroy) struct pshm_kvs name; \
    pshm_kvs_init(&(name))

/* The body may remove `kv`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `kv` is declared
#define PSHM_KVS_FOREACH(kv, kvs)                                          \
    for (struct pshm_kv *kv = pshm_kvs_get_next(kvs, nullptr), *next_##kv; \
         (kv) && (next_##kv = pshm_kvs_get_next(kvs, kv), true); (kv) = next_##kv)
// NOLINTEND(bugprone-macro-parentheses)

/* The element that is the end of a pmix_kval_t. */
struct pshm_kv *pshm_kval_get_kv(const void *kval);
/* Frees what `value` points to. */
void pshm_value_destruct(pmix_value_t *value);

void pshm_kvs_init(struct pshm_kvs *kvs);
void pshm_kvs_destroy(struct pshm_kvs *kvs);
size_t pshm_kvs_get_count(const struct pshm_kvs *kvs);

/* The first element if `kv` is NULL. NULL after the last. */
struct pshm_kv *pshm_kvs_get_next(const struct pshm_kvs *kvs, const struct pshm_kv *kv);

/* Takes ownership of the contents of `value`, also on failure. */
pmix_status_t pshm_kvs_append(struct pshm_kvs *kvs, const char *key, pmix_value_t *value);

/* Moves every element of `source` to the end of `kvs`. */
void pshm_kvs_splice(struct pshm_kvs *kvs, struct pshm_kvs *source);
void pshm_kvs_remove(struct pshm_kvs *kvs, struct pshm_kv *kv);
