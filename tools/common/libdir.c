#include "tools/common/libdir.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "gds/common/file_names.h"
#include "shmem/util/cleanup.h"
#include "shmem/util/install_path.h"

const char pshm_configured_libdir[] = PSHM_PKGLIBDIR;

static char *resolve_if_installed(const char *base, const char *directory)
{
    char loader[PATH_MAX];
    int length = snprintf(loader, sizeof loader, "%s/%s/" PSHM_LOADER_FILE, base, directory);

    if (length >= (int)sizeof loader || access(loader, R_OK) != 0)
        return nullptr;
    return realpath(dirname(loader), nullptr);
}

char *pshm_find_libdir(void)
{
    PSHM_AUTO_FREE char *bindir = pshm_get_install_directory();
    char *libdir = bindir ? resolve_if_installed(bindir, PSHM_BINDIR_TO_PKGLIBDIR) : nullptr;

    /* The relative path is wrong if the configured bindir is a symbolic link. */
    return libdir ?: resolve_if_installed("", pshm_configured_libdir);
}

char *pshm_find_default_libpmix(void)
{
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_LOCAL);
    struct link_map *loaded;

    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return nullptr;
    return realpath(loaded->l_name, nullptr);
}
