/* A spawn request, which has any number of fields. Only another launcher can serve one. */
#pragma once

#include <stdio.h>

#include "pmi/client/session.h"

struct pshm_spawn {
    const struct pshm_session *session;
    FILE *stream;
    char *bytes;
    size_t size;
    int status; /* of the first failure */
};

/* After a success, the caller must call pshm_spawn_finish(). */
int pshm_spawn_start(struct pshm_spawn *spawn);
/* The name of the field is `name`, followed by `index` unless that is negative. */
void pshm_spawn_add_string(struct pshm_spawn *spawn, const char *name, int index,
                           const char *value);
void pshm_spawn_add_int(struct pshm_spawn *spawn, const char *name, int value);
/* Sends the request, and sets an element of `errors` for each process of the `count` commands. */
int pshm_spawn_finish(struct pshm_spawn *spawn, int count, const int process_counts[], int errors[],
                      struct pshm_reply *reply);
