#include "tools/common/mca_params.h"

#include <pwd.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

#include "gds/common/file_names.h"
#include "shmem/util/cleanup.h"
#include "shmem/util/parse.h"
#include "tools/common/format_string.h"
#include "tools/common/search_path.h"

#define VARIABLE_PREFIX "PMIX_MCA_"
/* libpmix expands "~/" at the start of a value, in the process that reads it. */
#define USER_FILE "~/.pmix/mca-params.conf"
#define SITE_FILE "pmix-mca-params.conf"

char *pshm_read_config_value(const char *path, const char *name)
{
    PSHM_AUTO_FREE char *line = nullptr;
    FILE *file = fopen(path, "re");
    char *value = nullptr;
    size_t capacity = 0;

    if (!file)
        return nullptr;
    while (getline(&line, &capacity, file) > 0) {
        char *rest = line;

        *strchrnul(line, '#') = '\0';
        char *key = strsep(&rest, "=");
        if (rest && strcasecmp(pshm_trim_whitespace(key), name) == 0) {
            free(value);
            value = strdup(pshm_trim_whitespace(rest));
        }
    }
    (void)fclose(file);
    return value;
}

/* Returns the real path of the first SITE_FILE in `relative_path` under one of the ':'-separated
 * `directories`, or NULL. */
static char *find_site_file(const char *directories, const char *relative_path)
{
    PSHM_AUTO_FREE char *list = directories ? strdup(directories) : nullptr;
    char *found = nullptr;

    for (char *rest = list, *directory; !found && (directory = strsep(&rest, ":"));) {
        PSHM_AUTO_FREE char *path =
            pshm_format_string("%s/%s/" SITE_FILE, directory, relative_path);

        if (path && path[0] == '/')
            found = realpath(path, nullptr);
    }
    return found;
}

/* Appends `site_file`, which may be NULL. One that sets a component path, as Debian's does, would
 * break another libpmix wherever `param_file` is absent and does not override it. It is therefore
 * named by a path through the component directory, which resolves only where that exists. */
static void append_site_file(FILE *list, const char *site_file, const char *param_file)
{
    if (!site_file)
        return;

    PSHM_AUTO_FREE char *path = pshm_read_config_value(site_file, PSHM_COMPONENT_PATH_PARAM);
    (void)fputc(',', list);
    if (path && param_file) {
        (void)fprintf(list, "%.*s/" PSHM_COMPONENT_DIRECTORY,
                      (int)(strrchr(param_file, '/') - param_file), param_file);
        for (const char *slash = param_file; (slash = strchr(slash, '/')); slash++)
            (void)fputs("/..", list);
    }
    (void)fputs(site_file, list);
}

/* PMIX_MCA_mca_base_param_files replaces libpmix's default list, which depends on the prefix of the
 * libpmix that a program loads. A private one, such as an MPI module's, is on the search paths.
 * `param_file`, unless it is NULL, goes between the user's file and those of the site. */
static char *list_default_files(const struct pshm_environment *environment, const char *param_file)
{
    /* Upstream's sysconfdir, Debian's, and that of a libpmix in /usr. */
    static const char *const sysconfdirs[] = {"../etc", "../share", "../../etc"};
    PSHM_AUTO_FREE char *private_file =
        find_site_file(pshm_get_variable(environment, "PMIX_SYSCONFDIR"), ".")
            ?: find_site_file(pshm_get_variable(environment, "LD_LIBRARY_PATH"), "../etc")
            ?: find_site_file(pshm_get_variable(environment, "PATH"), "../etc");
    PSHM_AUTO_FREE char *system_file = nullptr;
    PSHM_AUTO_FREE char *files = nullptr;
    size_t length = 0;
    FILE *list = open_memstream(&files, &length);

    if (!list)
        return nullptr;
    for (size_t i = 0; !system_file && i < countof(sysconfdirs); i++)
        system_file = find_site_file(environment->pmix_libdir, sysconfdirs[i]);
    (void)fprintf(list, USER_FILE "%s%s", param_file ? "," : "", param_file ?: "");
    append_site_file(list, private_file, param_file);
    append_site_file(list, system_file, param_file);
    return fclose(list) == 0 ? PSHM_TAKE(files, nullptr) : nullptr;
}

char *pshm_list_param_files(const struct pshm_environment *environment, const char *param_file)
{
    const char *files = pshm_get_variable(environment, PSHM_ENV_PARAM_FILES);

    if (!files)
        return list_default_files(environment, param_file);
    if (strcmp(files, "none") == 0)
        files = "";
    return param_file ? pshm_search_path_append(files, param_file, ",") : strdup(files);
}

static char *expand_home_directory(const struct pshm_environment *environment, const char *path)
{
    const char *home = pshm_get_variable(environment, "HOME");
    struct passwd entry;
    struct passwd *user = nullptr;
    char buffer[4096];

    if (strncmp(path, "~/", 2) != 0)
        return strdup(path);
    if (!home && getpwuid_r(geteuid(), &entry, buffer, sizeof buffer, &user) == 0 && user)
        home = user->pw_dir;
    return pshm_format_string("%s%s", home ?: "", path + 1);
}

char *pshm_read_user_param(const struct pshm_environment *environment, const char *name)
{
    PSHM_AUTO_FREE char *path = expand_home_directory(environment, USER_FILE);

    return path ? pshm_read_config_value(path, name) : nullptr;
}

char *pshm_get_mca_param(const struct pshm_environment *environment, const char *variable)
{
    const char *exported = pshm_get_variable(environment, variable);

    if (exported)
        return strdup(exported);

    PSHM_AUTO_FREE char *files = pshm_list_param_files(environment, nullptr);
    char *value = nullptr;
    for (char *rest = files, *file; !value && (file = strsep(&rest, ","));) {
        PSHM_AUTO_FREE char *path = expand_home_directory(environment, file);

        value = path ? pshm_read_config_value(path, variable + strlen(VARIABLE_PREFIX)) : nullptr;
    }
    return value;
}
