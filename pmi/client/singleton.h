/* The server of a process that has none: it answers PMI-2 requests for a job of size 1. Not
 * thread-safe. */
#pragma once

#include "pmi/client/channel.h"
#include "shmem/util/string_map.h"

struct pshm_singleton {
    struct pshm_string_map pairs;
    struct pshm_string_map node_attributes;
    struct pshm_string_map names;
};

/* The fields of `request` must have been validated. Returns false if the reply does not fit. */
bool pshm_singleton_serve(struct pshm_singleton *singleton, const struct pshm_pmi_message *request,
                          struct pshm_reply *reply);
void pshm_singleton_clear(struct pshm_singleton *singleton);
