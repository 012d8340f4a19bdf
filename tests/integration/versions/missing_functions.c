/* Preloaded into a test rank that runs on libpmix 4.1 or earlier: the functions of later headers'
 * macros. The ranks are short-lived, so values are not freed. */
#include <stddef.h>

[[gnu::visibility("default")]] void PMIx_Value_destruct(void *value);
[[gnu::visibility("default")]] void PMIx_Value_free(void *values, size_t count);

void PMIx_Value_destruct(void *)
{
}

void PMIx_Value_free(void *, size_t)
{
}
