/* Adds the component to libpmix's search path and selects it, in a way that every libpmix accepts.
 *
 * A component path in the environment makes libpmix warn wherever the directory is absent, as in a
 * container. A missing parameter file is ignored. So the path goes into a file beside the
 * component, and only that file is named in the environment. Returned strings are the caller's to
 * free. */
#pragma once

#include "tools/common/environment.h"

/* Returns the path of a parameter file in `libdir` that names its component directory. Writes one
 * if the installation has been moved, and returns NULL if that fails. */
char *pshm_prepare_param_file(const char *libdir);

/* Adds the component directory of `libdir` to the search path, and keeps the other directories and
 * parameter files. If `param_file` is NULL, or the user or site sets a path, the result goes into
 * PMIX_MCA_mca_base_component_path. Returns false on failure. */
bool pshm_add_component_directory(const struct pshm_environment *environment, const char *libdir,
                                  const char *param_file);

/* Selects the store in any server that can load it, and leaves any other server on its default gds.
 * Replaces a "gds" parameter that would filter the component out. Returns false on failure. */
bool pshm_select_store(const struct pshm_environment *environment);
