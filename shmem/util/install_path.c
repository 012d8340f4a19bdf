#include "shmem/util/install_path.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "shmem/util/cleanup.h"

char *pshm_get_object_directory(const void *address)
{
    struct link_map *object;
    Dl_info symbol;

    if (!dladdr1(address, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return nullptr;

    char *path = realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", nullptr);
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}

char *pshm_get_install_directory(void)
{
    return pshm_get_object_directory((void *)pshm_get_install_directory);
}

void *pshm_open_plugin(const char *file, int flags)
{
    PSHM_AUTO_FREE char *directory = pshm_get_install_directory();
    char path[2 * PATH_MAX];

    /* Always an absolute path: dlopen() would search the library path for a bare name. */
    (void)snprintf(path, sizeof(path), "%s/%s", directory ?: "/dev/null", file);
    return dlopen(path, RTLD_NOW | flags);
}
