/* Reads MCA parameters as libpmix does. Returned strings are the caller's to free. */
#pragma once

#include "gds/common/variables.h"
#include "tools/common/environment.h"

#define PSHM_COMPONENT_PATH_PARAM "mca_base_component_path"

/* Returns the value of the last "name = value" line in the file `path`, or NULL. Names ignore case,
 * and '#' starts a comment. */
char *pshm_read_config_value(const char *path, const char *name);

/* Returns the value of the parameter whose environment variable is `variable`, from the first
 * source that has it in libpmix's order, or NULL. */
char *pshm_get_mca_param(const struct pshm_environment *environment, const char *variable);

/* The same, from only the user's default parameter file. `name` has no prefix. */
char *pshm_read_user_param(const struct pshm_environment *environment, const char *name);

/* Returns the parameter files and `param_file`, which may be NULL, separated by commas. Earlier
 * files take precedence. */
char *pshm_list_param_files(const struct pshm_environment *environment, const char *param_file);
