/* libFuzzer's entry points. $FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct target *target;
    if (!target)
        target = find_target(getenv("FUZZ_TARGET") ?: "");
    target->run(bytes, size);
    return 0;
}
