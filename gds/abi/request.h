/* pmix_cb_t, libpmix's record of a get or of a fetch of its own. */
#pragma once

#include "gds/abi/layout.h"

/* The members that follow its buffer. */
struct pshm_caller {
    pmix_value_cbfunc_t callback;
    size_t handler_reference;
    void *context;
    char *nspace;
    pmix_rank_t rank;
    char *key;
    pmix_value_t *value;
    pmix_proc_t *proc;
};

/* libpmix passes fetch() a list that is a member of the record. */
static inline void *pshm_find_record(struct pshm_kvs *kvs)
{
    return (char *)kvs - pshm_layout.request_list;
}

static inline struct pshm_kvs *pshm_record_get_kvs(void *record)
{
    return &PSHM_MEMBER(record, pshm_layout.request_list, struct pshm_kvs);
}

static inline struct pshm_caller *pshm_record_get_caller(void *record)
{
    return &PSHM_MEMBER(record, pshm_layout.request_buffer + pshm_libpmix.buffer_class->size,
                        struct pshm_caller);
}

/* `checked`, which PMIx_Get_nb() sets from 5.0. */
static inline bool pshm_record_is_checked(const void *record)
{
    return PSHM_MEMBER(record, pshm_layout.request_buffer - 16, bool);
}

static inline bool pshm_record_requests_copy(const void *record)
{
    return PSHM_MEMBER(record, pshm_layout.request_list + pshm_libpmix.list_class->size, bool);
}

/* Whether `lg`, the parsed directives of a get, is set. */
static inline bool pshm_record_has_directives(const void *record)
{
    size_t offset = pshm_layout.request_list + pshm_libpmix.list_class->size + sizeof(void *);

    return pshm_is_since(4, 1, 0) && PSHM_MEMBER(record, offset, void *);
}
