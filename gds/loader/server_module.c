#include "gds/loader/server_module.h"

#include <dlfcn.h>

#include "gds/abi/library.h"
#include "gds/common/file_names.h"
#include "shmem/util/install_path.h"

static void *module_handle;

[[gnu::destructor]] static void close_module(void)
{
    if (module_handle)
        dlclose(PSHM_TAKE(module_handle, nullptr));
}

const struct pshm_entry_points *pshm_open_server_module(struct pshm_error *error)
{
    const struct pshm_module_file file = pshm_get_module_file(pshm_libpmix.version_text);

    if (!module_handle)
        module_handle = pshm_open_plugin(file.name, RTLD_LOCAL);

    const struct pshm_entry_points *entry_points =
        module_handle ? dlsym(module_handle, PSHM_ENTRY_POINTS_SYMBOL) : nullptr;
    if (!entry_points)
        pshm_error_set(error, "there is no module for libpmix %s (%s)", file.version, dlerror());
    else if (!entry_points->is_compatible())
        pshm_error_set(error, "%s was built for another build of libpmix", file.name);
    else
        return entry_points;
    return nullptr;
}
