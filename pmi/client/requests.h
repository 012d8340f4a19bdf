/* The operations that PMI-1 and PMI-2 share. Each validates its strings, is thread-safe, and
 * returns an enum pshm_pmi_status. */
#pragma once

#include "pmi/client/session.h"

/* The result for a key that is absent. */
constexpr int PSHM_NOT_FOUND = -2;

/* Both also fail outside a session. */
int pshm_check_key(const char *key);
int pshm_check_value(const char *value);

/* Copies the value from the reply to a get, whose result was `status`. */
int pshm_read_reply_value(int status, const struct pshm_reply *reply, struct pshm_buffer *value);

int pshm_request_put(const char *key, const char *value);
int pshm_request_fence(void);
/* Reads the segment, if there is one, without a lock. A NULL `job_id` is the caller's job. Only
 * another launcher can know other jobs. */
int pshm_request_get(const char *job_id, const char *key, struct pshm_buffer *value);

int pshm_request_publish(const char *service, const char *port);
int pshm_request_unpublish(const char *service);
int pshm_request_lookup(const char *service, struct pshm_buffer *port);
