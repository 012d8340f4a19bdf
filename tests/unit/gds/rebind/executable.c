/* A non-PIE executable that takes the function's address, which makes its PLT entry the canonical
 * address. Usage: executable DEFINER CALLER. Rebinds, and prints the number of changed references
 * and the results of its own call, a call through the address, and CALLER's call. */
#include "tests/unit/gds/rebind/objects.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    function_t *volatile address = get_definition;

    if (argc != 3)
        errx(1, "usage: executable DEFINER CALLER");

    void *definer = dlopen(argv[1], RTLD_LAZY), *caller = dlopen(argv[2], RTLD_LAZY);
    if (!definer || !caller)
        errx(1, "cannot load %s and %s", argv[1], argv[2]);

    function_t *call = dlsym(caller, "call_function");
    int changed_count = rebind_function(dlsym(definer, "get_definition"));
    printf("%d %d %d %d", changed_count, get_definition(), address(), call());
    return 0;
}
