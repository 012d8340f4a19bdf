/* pmix-placement [-a APP_COUNT] NODE...: a rank that checks the reserved keys that describe where
 * the job's ranks run, and prints each mismatch.
 *
 * Each NODE is RANKS/NAMES or RANKS/NAMES/LOCAL_NAMES, all comma-separated lists. NAMES must find
 * the node from every rank, and LOCAL_NAMES from the node's own ranks. The applications have equal
 * sizes. */
#include "tests/support/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_mismatch;

/* Frees `actual`. */
static void check_result(char *actual, const char *expected, const char *key, const char *subject)
{
    if (strcmp(actual, expected) != 0) {
        printf("rank %u: %s of %s is %s, expected %s\n", self.rank, key, subject, actual, expected);
        has_mismatch = true;
    }
    free(actual);
}

/* Returns the value, or the status if the get fails, as a string for free(). */
static char *get_as_string(pmix_rank_t rank, const char *key, const pmix_info_t info[],
                           size_t info_count)
{
    pmix_proc_t proc = make_proc(self.nspace, rank);
    pmix_value_t *value;
    pmix_status_t status = PMIx_Get(&proc, key, info, info_count, &value);
    if (status != PMIX_SUCCESS)
        return format_string("%s", PMIx_Error_string(status));

    char *string = value->type == PMIX_STRING   ? format_string("%s", value->data.string)
                   : value->type == PMIX_UINT16 ? format_string("%u", value->data.uint16)
                                                : format_string("%u", value->data.uint32);
    PMIX_VALUE_RELEASE(value);
    return string;
}

static void check_number(pmix_rank_t rank, const char *key, const pmix_info_t info[],
                         size_t info_count, uint32_t expected, const char *subject)
{
    char *expected_string = format_string("%u", expected);
    check_result(get_as_string(rank, key, info, info_count), expected_string, key, subject);
    free(expected_string);
}

static void check_resolve_peers(const char *name, const char *expected_ranks)
{
    pmix_proc_t *procs = nullptr;
    size_t proc_count = 0, length;
    char *actual;
    FILE *stream = open_memstream(&actual, &length);
    EXPECT(stream, "open_memstream failed");

    pmix_status_t status = PMIx_Resolve_peers(name, self.nspace, &procs, &proc_count);
    if (status != PMIX_SUCCESS)
        fputs(PMIx_Error_string(status), stream);
    for (size_t i = 0; i < proc_count; i++)
        fprintf(stream, i ? ",%u" : "%u", procs[i].rank);
    fclose(stream);
    free(procs);
    check_result(actual, expected_ranks, "PMIx_Resolve_peers", name ? name : "NULL");
}

/* A NULL `name` stands for the caller's node. */
static void check_node_keys(char *name, const char *ranks, uint32_t rank_count)
{
    const pmix_info_t info[] = {TRUE_INFO(PMIX_OPTIONAL),
                                TRUE_INFO(PMIX_NODE_INFO),
                                {.key = PMIX_HOSTNAME, .value = VALUE(PMIX_STRING, string, name)}};
    const char *subject = name ? name : "the local node";
    size_t info_count = name ? 3 : 1;

    check_result(get_as_string(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, info, info_count), ranks,
                 PMIX_LOCAL_PEERS, subject);
    check_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, info, info_count, rank_count, subject);
    check_number(PMIX_RANK_WILDCARD, PMIX_LOCALLDR, info, info_count, strtoul(ranks, nullptr, 10),
                 subject);
    check_resolve_peers(name, ranks);
}

static void check_node(char *argument)
{
    const pmix_info_t optional = TRUE_INFO(PMIX_OPTIONAL);
    char *ranks = strsep(&argument, "/"), *names = strsep(&argument, "/"), *local_names = argument;
    uint32_t rank_count = 0;
    bool is_local = false;
    EXPECT(names, "the node of ranks %s has no names", ranks);

    for (char *next = ranks; *next; next += *next == ',') {
        pmix_rank_t rank = strtoul(next, &next, 10);
        char *subject = format_string("rank %u", rank);
        EXPECT(*next == ',' || !*next, "'%s' is not a list of ranks", ranks);
        check_number(rank, PMIX_LOCAL_RANK, &optional, 1, rank_count, subject);
        check_number(rank, PMIX_NODE_RANK, &optional, 1, rank_count++, subject);
        free(subject);
        is_local |= rank == self.rank;
    }
    while (names)
        check_node_keys(strsep(&names, ","), ranks, rank_count);
    while (is_local && local_names)
        check_node_keys(strsep(&local_names, ","), ranks, rank_count);
    if (is_local)
        check_node_keys(nullptr, ranks, rank_count);
}

static void check_apps(uint32_t app_count)
{
    const pmix_info_t optional = TRUE_INFO(PMIX_OPTIONAL);
    uint32_t app_size = get_job_size(self.nspace) / app_count;

    check_number(PMIX_RANK_WILDCARD, PMIX_APP_SIZE, &optional, 1, app_size, "its application");
    check_number(PMIX_RANK_WILDCARD, PMIX_APPLDR, &optional, 1, self.rank / app_size * app_size,
                 "its application");
    for (uint32_t app = 0; app < app_count; app++) {
        const pmix_info_t info[] = {optional,
                                    TRUE_INFO(PMIX_APP_INFO),
                                    {.key = PMIX_APPNUM, .value = VALUE(PMIX_UINT32, uint32, app)}};
        char *subject = format_string("application %u", app);
        check_number(PMIX_RANK_WILDCARD, PMIX_APP_SIZE, info, 3, app_size, subject);
        check_number(PMIX_RANK_WILDCARD, PMIX_APPLDR, info, 3, app * app_size, subject);
        free(subject);
    }
}

int main(int argc, char **argv)
{
    uint32_t app_count = 1;
    for (int option; (option = getopt(argc, argv, "a:")) != -1;) {
        EXPECT(option == 'a', "usage: pmix-placement [-a APP_COUNT] RANKS/NAMES[/LOCAL_NAMES]...");
        app_count = parse_number("-a", optarg, 1, INT32_MAX);
    }
    client_init();
    for (int i = optind; i < argc; i++)
        check_node(argv[i]);
    check_number(PMIX_RANK_WILDCARD, PMIX_NUM_NODES, &TRUE_INFO(PMIX_OPTIONAL), 1, argc - optind,
                 "the job");
    check_apps(app_count);
    client_finish();
    return has_mismatch;
}
