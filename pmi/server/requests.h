/* The commands of both protocols. These are the handlers of a connection. */
#pragma once

#include "pmi/server/state.h"

void pshm_pmi_handle_request(struct pshm_pmi_connection *connection,
                             const struct pshm_pmi_message *request, bool is_valid);
/* Does nothing unless the connection has its rank's session. */
void pshm_pmi_end_session(struct pshm_pmi_connection *connection);
