/* PSHM_ENV_ENABLE, for the objects that libpmix loads. */
#pragma once

bool pshm_is_selection_enabled(void);

/* If the variable is set, logs once for the node that `cause` disables the store. */
void pshm_report_default_gds(const char *cause);

/* Also removes the selection from the environment, so that child processes use the default
 * gds and do not log `cause` again. */
void pshm_disable_selection(const char *cause);
