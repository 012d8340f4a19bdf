/* Functions for the self-checking client programs. Each exits if a check fails. */
#pragma once

#include "tests/support/support.h"

/* Initialises PMIx and sets `self`. Makes each line of output one write. */
void client_init(void);
extern pmix_proc_t self;
/* Waits for the whole job, prints "rank R of NSPACE: ok, mode MODE" and finalizes PMIx. */
void client_finish(void);

/* Gets a value of any integer type. */
uint32_t get_number(const pmix_proc_t *proc, const char *key, const pmix_info_t *info,
                    size_t count);
uint32_t get_job_size(const char *nspace);

/* Puts bytes that depend on the caller's name, the key and `version`. */
void put_endpoint(pmix_scope_t scope, const char *key, uint32_t version, size_t size);
bool is_endpoint(const pmix_value_t *value, const pmix_proc_t *owner, const char *key,
                 uint32_t version, size_t size);
void check_endpoint(const pmix_proc_t *owner, const char *key, uint32_t version, size_t size);
/* Calls check_endpoint() for every rank of a job. */
void check_endpoints(const char *nspace, const char *key, uint32_t version, size_t size);
