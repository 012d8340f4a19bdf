/* Writing PMIx values into a job's segment. All but the first need pshm_job_has_writer(). */
#pragma once

#include "gds/server/job.h"
#include "gds/value/qualified.h"

/* The scopes that a value stored in `scope` goes to; 0 for a scope that takes no values. */
unsigned pshm_scope_to_mask(pmix_scope_t scope);

/* Finds a value's name and form in the segment. Release `encoded` with pshm_encoded_clear(). */
bool pshm_job_encode(struct pshm_job *job, unsigned scope_mask, const char *key,
                     const pmix_value_t *value, struct pshm_storage_key *storage_key,
                     struct pshm_value *encoded);

/* Continues the job's open transaction if it is that of `slot`. Otherwise commits it and begins
 * one. */
void pshm_job_begin(struct pshm_job *job, uint32_t slot);
/* Adds a value to the open transaction, or with NULL deletes the key. */
bool pshm_job_put(struct pshm_job *job, unsigned scope_mask, const char *key,
                  const pmix_value_t *value);

/* pshm_job_begin(), then pshm_job_put() in PSHM_SCOPE_INTERNAL. */
bool pshm_job_set(struct pshm_job *job, uint32_t slot, const char *key, const pmix_value_t *value);

/* These two also accept NULL, and a job without a writer. */
void pshm_job_commit(struct pshm_job *job);
void pshm_job_abort(struct pshm_job *job);
