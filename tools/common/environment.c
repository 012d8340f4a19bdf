#include "tools/common/environment.h"

#include <stdlib.h>

static const char *get_process_variable(void *, const char *name)
{
    return getenv(name);
}

static bool set_process_variable(void *, const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

struct pshm_environment pshm_get_process_environment(const char *pmix_libdir)
{
    return (struct pshm_environment){
        .get = get_process_variable, .set = set_process_variable, .pmix_libdir = pmix_libdir};
}

const char *pshm_get_variable(const struct pshm_environment *environment, const char *name)
{
    return environment->get(environment->context, name);
}

bool pshm_set_variable(const struct pshm_environment *environment, const char *name,
                       const char *value)
{
    return environment->set(environment->context, name, value);
}
