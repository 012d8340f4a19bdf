/* Ends waits that cannot end by themselves.
 *
 * A node that lacks the service never joins an exchange, and cannot be told from one whose ranks
 * are slow by waiting. So a node whose exchange is late probes its neighbors. One with the service
 * answers if it knows that the job uses PMI. Otherwise the probe could be a PMIx rank's request. In
 * both cases it joins the job's first exchange, whose result tells every node that the job uses
 * PMI, and probes its own neighbors. A probe that stays unanswered while the exchange is incomplete
 * ends the job. Nothing is sent in a job that does not use PMI.
 *
 * The host fails a fence after PMIxTimeout, but a PMI barrier has no timeout. So a probed node also
 * joins a later exchange that waits for it. That exchange ends, and the others start a new one. */
#pragma once

#include "pmi/server/state.h"

bool pshm_pmi_watchdog_start(struct pshm_pmi_service *service);
void pshm_pmi_watchdog_stop(struct pshm_pmi_service *service);
