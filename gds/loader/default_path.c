/* Keeps libpmix 4.2.0 and earlier working with pmix-shm's component path.
 *
 * In those versions mca_base_component_path replaces the default directories, so they find no
 * psquash or bfrops component and fail. The path therefore ends in "mca;". Later versions split it
 * at ';' and scan "mca". Earlier ones scan "mca;", which contains this object as a component of the
 * first frameworks that they open. It adds the default directories again, and provides no module.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "gds/common/component.h"
#include "gds/common/handshake.h"

#define DEFINE_COMPONENT(type)                                                                   \
    [[gnu::visibility("default")]] struct pshm_padded_component mca_##type##_shmem_component = { \
        .common = {.mca_version = {2, 1, 0},                                                     \
                   .project = "pmix",                                                            \
                   .framework = #type,                                                           \
                   .framework_version = {1, 0, 0},                                               \
                   .name = PSHM_COMPONENT_NAME},                                                 \
    }

DEFINE_COMPONENT(psquash);
DEFINE_COMPONENT(bfrops); /* the first one before PMIx 3.2 */

/* Acts only if `object` is, or links, an old libpmix whose component path has the ';'. */
static void add_default_directories(void *object)
{
    char **path = dlsym(object, "pmix_mca_base_component_path");
    int (*add_directories)(const char *) = dlsym(object, "pmix_mca_base_component_repository_add");

    /* Later versions, whose function has another signature, store "pmix@DIRECTORY:...". */
    if (!path || !*path || !add_directories || !strchr(*path, ';') || strstr(*path, "pmix@"))
        return;
    (void)add_directories("SYSTEM_DEFAULT");

    char **user_directory = dlsym(object, "pmix_mca_base_user_default_path");
    if (user_directory && *user_directory)
        (void)add_directories("USER_DEFAULT");
}

/* Runs while libpmix iterates over the framework's files, so it still loads those added here. Every
 * object is searched, since Open MPI opens its bundled libpmix with RTLD_LOCAL. */
[[gnu::constructor]] static void restore_default_path(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        void *object = dlopen(map->l_name[0] ? map->l_name : nullptr, RTLD_LAZY | RTLD_NOLOAD);

        if (object) {
            add_default_directories(object);
            dlclose(object);
        }
    }
}
