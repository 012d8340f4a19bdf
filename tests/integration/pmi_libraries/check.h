/* Shared by the test programs of both libraries. Their first argument is a scenario, and their
 * second the server that they expect. */
#pragma once

#include <err.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK_INT(actual, expected) check_int(__LINE__, #actual, actual, expected)
#define CHECK_OK(call) check_int(__LINE__, #call, call, 0)
#define CHECK_STRING(actual, expected) check_string(__LINE__, actual, expected)

enum server {
    SERVER_SEGMENT,
    SERVER_WIRE,
    SERVER_SINGLETON,
    SERVER_HYDRA
};

/* Each is a delimiter in one of the protocols, or resembles a field. */
static const char *const special_values[] = {
    "a;b", ";", "a;;b;", "a=b", "=", "a b", " a ", "a\nb", "x rc=1", "x;rc=1;", "a\tb", "a\\b", ""};

static inline void check_int(int line, const char *expression, int actual, int expected)
{
    if (actual != expected)
        errx(1, "line %d: %s is %d, expected %d", line, expression, actual, expected);
}

static inline void check_string(int line, const char *actual, const char *expected)
{
    if (!actual || strcmp(actual, expected) != 0)
        errx(1, "line %d: got '%s', expected '%s'", line, actual ?: "(null)", expected);
}

static inline enum server parse_server(const char *name)
{
    static const char *const names[] = {"segment", "wire", "singleton", "hydra"};

    for (size_t i = 0; i < countof(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (enum server)i;
    errx(2, "unknown server '%s'", name);
}

struct text {
    char bytes[1026];
};

static inline struct text make_text(const char *prefix, int number)
{
    struct text text;

    (void)snprintf(text.bytes, sizeof(text.bytes), "%.64s-%d", prefix, number);
    return text;
}

static inline struct text make_long_text(int length)
{
    struct text text = {};

    memset(text.bytes, 'x', (size_t)length);
    return text;
}
