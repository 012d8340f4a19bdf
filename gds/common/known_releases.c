#include "gds/common/known_releases.h"

#include <stdcountof.h>
#include <stdio.h>

/* A signature cannot be checked at run time, and libpmix has changed them in patch releases. So a
 * release is added here only after it has been read; see docs/development/porting.md. */
static const struct {
    unsigned major, minor, last_release;
} known_series[] = {
    {3, 2, 5}, {4, 1, 3}, {4, 2, 9}, {5, 0, 11}, {6, 0, 0}, {6, 1, 1}, {7, 0, 0},
};

unsigned pshm_parse_libpmix_version(const char *text)
{
    unsigned major, minor, release;

    // NOLINTNEXTLINE(*-number-conversion,cert-err34-c): the widths keep each number in range
    if (sscanf(text, "%2u.%2u.%2u", &major, &minor, &release) != 3)
        return 0;
    return PSHM_VERSION(major, minor, release);
}

bool pshm_is_known_libpmix(unsigned version, bool has_request_realm)
{
    if (version >= PSHM_VERSION(7, 0, 0) && !has_request_realm)
        return false;
    for (size_t i = 0; i < countof(known_series); i++) {
        unsigned first = PSHM_VERSION(known_series[i].major, known_series[i].minor, 0);

        if (version >= first && version <= first + known_series[i].last_release)
            return true;
    }
    return false;
}
