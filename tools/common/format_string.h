/* asprintf() with the string as its result. */
#pragma once

/* The caller frees the result, which is NULL if allocation fails. */
[[gnu::format(printf, 1, 2)]] char *pshm_format_string(const char *format, ...);
