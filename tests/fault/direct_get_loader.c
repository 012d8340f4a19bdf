/* pmix-direct-get-loader PLUGIN: loads PLUGIN, and with it libpmix, with RTLD_LOCAL as Open MPI 4
 * does, runs a session and unloads both; three times. It is not linked to libpmix. */
#include "tests/fault/direct_get.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr unsigned SESSION_COUNT = 3;

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(1, "usage: pmix-direct-get-loader PLUGIN");

    for (unsigned version = 1; version <= SESSION_COUNT; version++) {
        void *plugin = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
        Dl_info libpmix;

        if (!plugin || !dladdr(dlsym(plugin, "PMIx_Get"), &libpmix))
            errx(1, "cannot load %s and libpmix: %s", argv[1], dlerror());
        ((typeof(run_session) *)dlsym(plugin, "run_session"))(version);
        dlclose(plugin);

        /* Occupies the old load address, so that a stale pointer into libpmix is not valid in the
         * next session. It fails if libpmix is still mapped. */
        if (mmap(libpmix.dli_fbase, getpagesize(), PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == libpmix.dli_fbase)
            puts("libpmix was unloaded");
    }
    return 0;
}
