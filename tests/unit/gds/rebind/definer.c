/* Defines the function, which returns DEFINITION. */
#include "tests/unit/gds/rebind/objects.h"

int get_definition(void)
{
    return DEFINITION;
}

int call_from_definer(void)
{
    return get_definition();
}
