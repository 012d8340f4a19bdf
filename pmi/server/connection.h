/* A client's socket. Requests are handled in order, and not while an earlier one waits or while the
 * client leaves replies unread, so a connection takes bounded memory and time. */
#pragma once

#include "pmi/server/state.h"

/* A list of fields, as an argument of the functions below. */
#define PSHM_PMI_FIELDS(...) ((const struct pshm_pmi_field[]){__VA_ARGS__ __VA_OPT__(, ){}})

/* Starts to serve a duplicate of `fd`. The caller then sets the two handlers. NULL on failure. */
struct pshm_pmi_connection *pshm_pmi_connection_create(struct pshm_pmi_service *service,
                                                       struct pshm_pmi_rank *rank, int fd);
void pshm_pmi_connection_destroy(struct pshm_pmi_connection *connection);

/* Both answer the request that is being handled or that waits. `reason` has no space. */
void pshm_pmi_reply(struct pshm_pmi_connection *connection, const struct pshm_pmi_field fields[]);
void pshm_pmi_reply_error(struct pshm_pmi_connection *connection, enum pshm_pmi_status status,
                          const char *reason);

/* Ends the wait, if any, and resumes the connection from a later event. */
void pshm_pmi_end_wait(struct pshm_pmi_connection *connection);
