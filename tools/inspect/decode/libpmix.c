#include "tools/inspect/decode/libpmix.h"

#include "gds/common/known_releases.h"
#include "shmem/util/parse.h"
#include "tools/inspect/probe.h"
#include "tools/inspect/support.h"

#include <glob.h>
#include <libgen.h>
#include <regex.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *find_through_open_mpi_plugin(const char *program)
{
    PSHM_AUTO_FREE char *opal = pshm_find_dependency(program, "libopen-pal.so");
    PSHM_AUTO_FREE char *pattern = nullptr;
    char *library = nullptr;
    glob_t plugins;

    if (!opal)
        return nullptr;
    /* Upstream's layout, then Debian's. ext3x links a libpmix, and pmix3x contains one. */
    pattern = pshm_format("%s/openmpi{,/lib/openmpi3}/mca_pmix_{ext,pmix}*.so", dirname(opal));
    if (glob(pattern, GLOB_BRACE, nullptr, &plugins) == 0)
        library = strstr(plugins.gl_pathv[0], "/mca_pmix_pmix")
                      ? realpath(plugins.gl_pathv[0], nullptr)
                      : pshm_find_dependency(plugins.gl_pathv[0], "libpmix.so");
    globfree(&plugins);
    return library;
}

char *pshm_find_program_libpmix(const char *program)
{
    return pshm_find_dependency(program, "libpmix.so") ?: find_through_open_mpi_plugin(program);
}

/* Returns the first string in `library` that matches the extended regular expression `pattern`,
 * reduced to its first subexpression, or NULL. */
static char *find_string(const char *library, const char *pattern)
{
    PSHM_AUTO_FREE char *string = nullptr;
    FILE *file = fopen(library, "re");
    char *found = nullptr;
    size_t capacity = 0;
    regmatch_t matches[2];
    regex_t regex;

    if (!file)
        return nullptr;
    if (regcomp(&regex, pattern, REG_EXTENDED) == 0) {
        while (!found && getdelim(&string, &capacity, '\0', file) > 0)
            if (string[0] && regexec(&regex, string, countof(matches), matches, 0) == 0)
                found = pshm_format("%.*s", (int)(matches[1].rm_eo - matches[1].rm_so),
                                    string + matches[1].rm_so);
        regfree(&regex);
    }
    fclose(file);
    return found;
}

/* Before PMIx 4, PMIx_Get_version() returns the number alone. */
char *pshm_read_libpmix_version(const char *library)
{
    return find_string(library, "OpenPMIx ([0-9][^ /,]*)")
               ?: find_string(library, "^([23]\\.[0-9]+\\.[0-9][0-9a-z]*)$");
}

bool pshm_is_known_libpmix_file(const char *library, const char *version)
{
    PSHM_AUTO_FREE char *symbol = find_string(library, "^(" PSHM_REQUEST_REALM_SYMBOL ")$");

    return pshm_is_known_libpmix(pshm_parse_libpmix_version(version), symbol != nullptr);
}
