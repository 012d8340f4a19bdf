#include "tools/common/format_string.h"

#include <stdarg.h>
#include <stdio.h>

char *pshm_format_string(const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return length < 0 ? nullptr : string;
}
