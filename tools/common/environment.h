/* The environment of this process, or of a Slurm task. */
#pragma once

struct pshm_environment {
    const char *(*get)(void *context, const char *name);
    /* A NULL `value` unsets the variable. Returns false on failure. */
    bool (*set)(void *context, const char *name, const char *value);
    void *context;
    /* The directory of libpmix's real file, which locates the site's parameter file, or NULL. */
    const char *pmix_libdir;
};

struct pshm_environment pshm_get_process_environment(const char *pmix_libdir);

const char *pshm_get_variable(const struct pshm_environment *environment, const char *name);
bool pshm_set_variable(const struct pshm_environment *environment, const char *name,
                       const char *value);
