/* Contains the replacement and calls pshm_rebind_symbol(), as the client library does. */
#include "gds/client/rebind.h"
#include "tests/unit/gds/rebind/objects.h"

static int return_replacement(void)
{
    return REPLACEMENT;
}

int rebind_function(void *original)
{
    return (int)pshm_rebind_symbol("get_definition", original, return_replacement);
}

int restore_function(void *original)
{
    return (int)pshm_rebind_symbol("get_definition", return_replacement, original);
}
