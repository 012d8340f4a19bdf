/* libpmi: the command-line parsers, which need no session. */
#include <stdlib.h>

#include "pmi/client/api.h"
#include "pmi/client/buffer.h"
#include "shmem/util/parse.h"

#define OPTION_PREFIX "PMI_"

int PMI_Free_keyvals(PMI_keyval_t pairs[], int pair_count)
{
    if (pair_count < 0 || (!pairs && pair_count > 0))
        return PMI_ERR_INVALID_ARG;
    for (int i = 0; i < pair_count; i++) {
        free(pairs[i].key);
        free(pairs[i].val);
    }
    free(pairs);
    return PMI_SUCCESS;
}

/* Either string may be NULL. Returns false if there is no memory. */
static bool copy_pair(PMI_keyval_t *pair, const char *key, size_t key_length, const char *value)
{
    pair->key = key ? strndup(key, key_length) : nullptr;
    pair->val = value ? strdup(value) : nullptr;
    return (!key || pair->key) && (!value || pair->val);
}

static bool is_pmi_option(const char *argument)
{
    const char *equals = argument ? strchr(argument, '=') : nullptr;

    return equals && pshm_has_prefix(argument, OPTION_PREFIX) &&
           equals > argument + strlen(OPTION_PREFIX);
}

int PMI_Parse_option(int argument_count, char *arguments[], int *parsed_count, PMI_keyval_t **pairs,
                     int *pair_count)
{
    int count = 0;

    if (!parsed_count)
        return PMI_ERR_INVALID_NUM_PARSED;
    if (!pairs)
        return PMI_ERR_INVALID_KEYVALP;
    if (!pair_count)
        return PMI_ERR_INVALID_SIZE;
    if (argument_count < 0)
        return PMI_ERR_INVALID_NUM_ARGS;
    if (!arguments && argument_count > 0)
        return PMI_ERR_INVALID_ARGS;
    while (count < argument_count && is_pmi_option(arguments[count]))
        count++;

    PMI_keyval_t *result = count > 0 ? calloc((size_t)count, sizeof(*result)) : nullptr;
    if (count > 0 && !result)
        return PMI_ERR_NOMEM;
    for (int i = 0; i < count; i++) {
        size_t key_length = strcspn(arguments[i], "=");

        if (!copy_pair(&result[i], arguments[i], key_length, arguments[i] + key_length + 1)) {
            (void)PMI_Free_keyvals(result, count);
            return PMI_ERR_NOMEM;
        }
    }
    *pairs = result;
    *parsed_count = *pair_count = count;
    return PMI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the ABI
int PMI_Args_to_keyval(int *argc, char *((*argv)[]), PMI_keyval_t **pairs, int *pair_count)
{
    if (!argc || !argv || !pairs || !pair_count || *argc < 1)
        return PMI_ERR_INVALID_ARG;

    char **arguments = *argv;
    PMI_keyval_t *result = calloc((size_t)*argc, sizeof(*result));
    int status = result ? PMI_SUCCESS : PMI_ERR_NOMEM;
    int count = 0;

    for (int i = 0; i < *argc && status == PMI_SUCCESS; count++) {
        const char *key = arguments[i][0] == '-' ? arguments[i++] : nullptr;
        const char *value = i < *argc && arguments[i][0] != '-' ? arguments[i++] : nullptr;

        if (!key && count > 0)
            status = PMI_ERR_INVALID_ARG;
        else if (!copy_pair(&result[count], key, key ? strlen(key) : 0, value))
            status = PMI_ERR_NOMEM;
    }
    if (status != PMI_SUCCESS) {
        (void)PMI_Free_keyvals(result, count);
        return status;
    }
    *pairs = result;
    *pair_count = count;
    return PMI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the ABI
int PMI_Get_options(char *text, int *length)
{
    return length ? pshm_copy_result(text, *length, "") : PMI_ERR_INVALID_ARG;
}
