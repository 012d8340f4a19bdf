#include "tools/inspect/fold.h"

#include "tools/inspect/support.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

constexpr int MAX_DIGITS = 18;

static void close_memstream(FILE *stream)
{
    if (fclose(stream) != 0)
        pshm_exit_out_of_memory();
}

char *pshm_fold_numbers(const uint32_t *numbers, size_t count)
{
    char *text;
    size_t length;
    FILE *stream = pshm_check_allocation(open_memstream(&text, &length));

    for (size_t first = 0, last; first < count; first = last + 1) {
        uint32_t step = first + 1 < count ? numbers[first + 1] - numbers[first] : 0;

        last = first;
        while (last + 1 < count && numbers[last + 1] - numbers[last] == step)
            last++;
        if (step != 1 && last - first < 2)
            last = first;
        fprintf(stream, "%s%" PRIu32, first ? "," : "", numbers[first]);
        if (last > first)
            fprintf(stream, "-%" PRIu32, numbers[last]);
        if (last > first && step != 1)
            fprintf(stream, ":%" PRIu32, step);
    }
    close_memstream(stream);
    return text;
}

/* The length of `hostname` without its numeric suffix. */
static int get_prefix_length(const char *hostname)
{
    size_t length = strlen(hostname);
    size_t prefix_length = length;

    while (prefix_length > 0 && length - prefix_length < MAX_DIGITS &&
           isdigit((unsigned char)hostname[prefix_length - 1]))
        prefix_length--;
    return (int)prefix_length;
}

static bool have_same_prefix(const char *a, const char *b)
{
    int prefix_length = get_prefix_length(a);

    return a[prefix_length] && get_prefix_length(b) == prefix_length && b[prefix_length] &&
           strncmp(a, b, (size_t)prefix_length) == 0;
}

/* Whether the digits of `next` are those of `number` plus one, with the same padding. */
static bool is_successor(const char *number, const char *next)
{
    PSHM_AUTO_FREE char *expected =
        pshm_format("%0*llu", (int)strlen(number), strtoull(number, nullptr, 10) + 1);

    return strcmp(next, expected) == 0;
}

static void fold_prefix_group(FILE *stream, char *const *hostnames, size_t count)
{
    int prefix_length = get_prefix_length(hostnames[0]);

    fprintf(stream, "%.*s[", prefix_length, hostnames[0]);
    for (size_t first = 0, last; first < count; first = last + 1) {
        last = first;
        while (last + 1 < count &&
               is_successor(hostnames[last] + prefix_length, hostnames[last + 1] + prefix_length))
            last++;
        fprintf(stream, "%s%s", first ? "," : "", hostnames[first] + prefix_length);
        if (last > first)
            fprintf(stream, "-%s", hostnames[last] + prefix_length);
    }
    fputc(']', stream);
}

char *pshm_fold_hostnames(char *const *hostnames, size_t count)
{
    char *text;
    size_t length;
    FILE *stream = pshm_check_allocation(open_memstream(&text, &length));

    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (end < count && have_same_prefix(hostnames[first], hostnames[end]))
            end++;
        if (first > 0)
            fputc(',', stream);
        if (end - first == 1)
            fputs(hostnames[first], stream);
        else
            fold_prefix_group(stream, hostnames + first, end - first);
    }
    close_memstream(stream);
    return text;
}
