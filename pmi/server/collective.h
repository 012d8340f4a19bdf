/* Barriers and rings.
 *
 * Once every local rank has arrived, the node contributes what they have put to exchanges, until
 * every node has sent all of its records. Small jobs need one exchange. Larger ones are split,
 * because the host keeps its largest buffers for as long as the job runs. */
#pragma once

#include "pmi/server/state.h"

void pshm_pmi_collective_init(struct pshm_pmi_service *service);
void pshm_pmi_collective_destroy(struct pshm_pmi_service *service);

/* Makes the connection's request wait for a collective of `kind`. */
void pshm_pmi_arrive(struct pshm_pmi_connection *connection, enum pshm_pmi_wait kind);

/* Joins an exchange that other nodes have started, although no local rank has arrived. */
void pshm_pmi_join_exchange(struct pshm_pmi_service *service);

/* Logs the cause, fails every request that waits and every later collective, and aborts the job. */
[[gnu::format(printf, 2, 3)]] void pshm_pmi_fail_job(struct pshm_pmi_service *service,
                                                     const char *format, ...);
