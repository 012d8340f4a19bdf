/* Maps, host names and string arrays, through libpmix's private functions. */
#pragma once

#include "gds/abi/info.h"

#define PSHM_AUTO_ARGV PSHM_CLEANUP(pshm_argv_free)

/* Splits PMIX_NODE_MAP into host names, or PMIX_PROC_MAP into each node's list of ranks. */
pmix_status_t pshm_parse_map(const pmix_info_t *map, char ***parts);
/* Rewrites a host name in place as hash does, and appends its other forms to `aliases`. */
void pshm_canonicalize_hostname(char *name, char ***aliases);

char **pshm_argv_split(const char *string, char separator);
char *pshm_argv_join(char **argv, size_t count, char separator);
void pshm_argv_free(char ***argv);
pmix_status_t pshm_setenv(const char *name, const char *value, char ***environment);
void pshm_unsetenv(const char *name, char ***environment);
