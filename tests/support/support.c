#include "tests/support/support.h"

#include "shmem/util/public_names.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void check_status(pmix_status_t status, const char *expression)
{
    EXPECT(status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED, "%s: %s", expression,
           PMIx_Error_string(status));
}

void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        err(1, "allocating %zu x %zu bytes", count, size);
    return memory;
}

char *format_string(const char *pattern, ...)
{
    va_list arguments;
    char *text;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        err(1, "formatting %s", pattern);
    return text;
}

uint32_t parse_number(const char *option, const char *text, uint32_t minimum, uint32_t maximum)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < minimum || number > maximum)
        errx(2, "%s takes a number from %u to %u, not '%s'", option, minimum, maximum, text);
    return (uint32_t)number;
}

unsigned parse_name(const char *option, const char *text, const char *const *names)
{
    for (unsigned i = 0; names[i]; i++)
        if (strcasecmp(text, names[i]) == 0)
            return i;
    fprintf(stderr, "%s: %s does not take '%s'. It takes:", program_invocation_short_name, option,
            text);
    for (; *names; names++)
        fprintf(stderr, " %s", *names);
    fputc('\n', stderr);
    exit(2);
}

size_t parse_names(const char *option, const char *text, const char *const *names, size_t maximum,
                   unsigned *indexes)
{
    char *copy = format_string("%s", text), *rest;
    size_t count = 0;
    for (char *token = strtok_r(copy, ", ", &rest); token; token = strtok_r(nullptr, ", ", &rest)) {
        if (count == maximum)
            errx(2, "%s takes at most %zu names", option, maximum);
        indexes[count++] = parse_name(option, token, names);
    }
    free(copy);
    if (count == 0)
        indexes[count++] = parse_name(option, text, names);
    return count;
}

uint64_t mix_seed(uint64_t seed)
{
    __uint128_t product = (__uint128_t)(seed ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);
    product = (__uint128_t)folded * 0xd6e8feb86659fd93;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

void fill_bytes(uint64_t seed, size_t size, char *bytes)
{
    uint64_t base = mix_seed(seed);
    for (size_t offset = 0; offset < size; offset += sizeof(base)) {
        uint64_t word = mix_seed(base + offset);
        memcpy(bytes + offset, &word, size - offset < sizeof(word) ? size - offset : sizeof(word));
    }
}

pmix_proc_t make_proc(const char *nspace, pmix_rank_t rank)
{
    pmix_proc_t proc = {.rank = rank};
    snprintf(proc.nspace, sizeof(proc.nspace), "%s", nspace);
    return proc;
}

char *get_optional_string(const pmix_proc_t *proc, const char *key)
{
    pmix_value_t *value = nullptr;
    if (PMIx_Get(proc, key, &TRUE_INFO(PMIX_OPTIONAL), 1, &value) != PMIX_SUCCESS)
        return nullptr;
    /* shmem2 in 5.0.7 can return another key's value for an unknown key. */
    char *text = value->type == PMIX_STRING ? format_string("%s", value->data.string) : nullptr;
    PMIX_VALUE_RELEASE(value);
    return text;
}

char *get_access_mode(const pmix_proc_t *self)
{
    char *mode = get_optional_string(self, PSHM_KEY_ACCESS_MODE);
    return mode ? mode : format_string("socket");
}

pmix_status_t fence_job(bool collect)
{
    return PMIx_Fence(nullptr, 0, collect ? &TRUE_INFO(PMIX_COLLECT_DATA) : nullptr, collect);
}
