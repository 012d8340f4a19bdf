/* Has one reference to the function. */
#include "tests/unit/gds/rebind/objects.h"

int call_function(void)
{
    return get_definition();
}
