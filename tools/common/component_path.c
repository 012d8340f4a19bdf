#include "tools/common/component_path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "gds/common/file_names.h"
#include "gds/common/handshake.h"
#include "shmem/util/cleanup.h"
#include "tools/common/format_string.h"
#include "tools/common/mca_params.h"
#include "tools/common/search_path.h"

static bool has_component_path(const char *file, const char *expected_path)
{
    PSHM_AUTO_FREE char *path = pshm_read_config_value(file, PSHM_COMPONENT_PATH_PARAM);

    return path && strcmp(path, expected_path) == 0;
}

/* Replaces `file` atomically, since other nodes may share the directory. */
static void write_param_file(const char *file, const char *component_path)
{
    PSHM_AUTO_FREE char *temp_file = pshm_format_string("%s.XXXXXX", file);
    PSHM_AUTO_CLOSE int fd = temp_file ? mkostemp(temp_file, O_CLOEXEC) : -1;

    if (fd >= 0 && (dprintf(fd, PSHM_COMPONENT_PATH_PARAM " = %s\n", component_path) < 0 ||
                    fchmod(fd, 0644) != 0 || rename(temp_file, file) != 0))
        (void)unlink(temp_file);
}

char *pshm_prepare_param_file(const char *libdir)
{
    PSHM_AUTO_FREE char *path = pshm_format_string("%s/" PSHM_COMPONENT_DIRECTORY ";", libdir);
    PSHM_AUTO_FREE char *installed_file = pshm_format_string("%s/mca-params.conf", libdir);
    /* One for each path, since nodes may mount the directory at different paths. */
    PSHM_AUTO_FREE char *generated_file = pshm_format_string(
        "%s/mca-params-%016" PRIx64 ".conf", libdir, (uint64_t)XXH3_64bits(libdir, strlen(libdir)));

    /* Neither the list of files nor a file can quote these characters. */
    if (!path || !installed_file || !generated_file || strpbrk(libdir, ",#\n"))
        return nullptr;
    if (has_component_path(installed_file, path))
        return PSHM_TAKE(installed_file, nullptr);
    if (!has_component_path(generated_file, path))
        write_param_file(generated_file, path);
    return has_component_path(generated_file, path) ? PSHM_TAKE(generated_file, nullptr) : nullptr;
}

static bool add_param_file(const struct pshm_environment *environment, const char *param_file)
{
    PSHM_AUTO_FREE char *files = pshm_list_param_files(environment, param_file);

    return files && pshm_set_variable(environment, PSHM_ENV_PARAM_FILES, files);
}

/* Whether `path` is from the site's file and names only libpmix's own directory, as on Debian. */
static bool is_default_path(const struct pshm_environment *environment, const char *path)
{
    PSHM_AUTO_FREE char *user_path = pshm_read_user_param(environment, PSHM_COMPONENT_PATH_PARAM);
    PSHM_AUTO_FREE char *directory = pshm_format_string("%s/pmix", environment->pmix_libdir ?: "");
    PSHM_AUTO_FREE char *real_path = realpath(path, nullptr);

    return !user_path && !pshm_get_variable(environment, PSHM_ENV_COMPONENT_PATH) &&
           !pshm_get_variable(environment, PSHM_ENV_PARAM_FILES) && directory &&
           strcmp(real_path ?: path, directory) == 0;
}

bool pshm_add_component_directory(const struct pshm_environment *environment, const char *libdir,
                                  const char *param_file)
{
    PSHM_AUTO_FREE char *directory = pshm_format_string("%s/" PSHM_COMPONENT_DIRECTORY, libdir);
    PSHM_AUTO_FREE char *path = pshm_get_mca_param(environment, PSHM_ENV_COMPONENT_PATH);
    const char *exported_path = pshm_get_variable(environment, PSHM_ENV_COMPONENT_PATH);

    if (!directory || !pshm_set_variable(environment, PSHM_ENV_PARAM_FILE_PASSED, nullptr))
        return false;
    if (pshm_search_path_contains(path, directory, ":;"))
        return true;
    if (param_file && (!path || !path[0] || is_default_path(environment, path)))
        return pshm_set_variable(environment, PSHM_ENV_COMPONENT_PATH, nullptr) &&
               add_param_file(environment, param_file);

    /* See gds/loader/default_path.c for the ';'. libpmix crashes if a plain directory follows it,
     * so a variable that the user maintains, and that has replaced the default already, gets none.
     */
    char *terminator = path ? strrchr(path, ';') : nullptr;
    bool was_terminated = terminator && !terminator[1];
    bool needs_terminator = was_terminated || !exported_path || !exported_path[0];
    if (was_terminated)
        *terminator = '\0';

    PSHM_AUTO_FREE char *joined_path = pshm_search_path_append(path, directory, ":");
    PSHM_AUTO_FREE char *value =
        joined_path ? pshm_format_string("%s%s", joined_path, needs_terminator ? ";" : "")
                    : nullptr;
    return value && pshm_set_variable(environment, PSHM_ENV_COMPONENT_PATH, value);
}

bool pshm_select_store(const struct pshm_environment *environment)
{
    PSHM_AUTO_FREE char *gds = pshm_get_mca_param(environment, PSHM_ENV_GDS);
    PSHM_AUTO_FREE char *normalized = pshm_normalize_gds_list(gds);
    bool excludes_others =
        pshm_match_gds_list(normalized, PSHM_COMPONENT_NAME) == PSHM_GDS_NOT_EXCLUDED;

    return pshm_set_variable(environment, PSHM_ENV_GDS,
                             excludes_others ? normalized : PSHM_GDS_ANY) &&
           pshm_set_variable(environment, PSHM_ENV_ENABLE, "1");
}
