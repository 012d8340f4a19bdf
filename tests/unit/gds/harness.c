#include "tests/unit/gds/harness.h"

#include <stdarg.h>
#include <stdcountof.h>

#include "gds/abi/lock.h"
#include "gds/abi/workarounds/hash_takeover.h"
#include "gds/libpmix/private.h"
#include "gds/libpmix/process.h"
#include "gds/server/operations.h"
#include "shmem/reader/verifier.h"
#include "tests/support/server.h"
#include "tests/support/support.h"

constexpr int MAX_DEPTH = 8;
/* Keeps the fuzzer fast when an input has a very large PMIX_JOB_SIZE. */
constexpr int MAX_SEGMENT_SIZE = 2 * PSHM_GRANULE;

const char harness_sample_job[] =
    "pmix.job.size n 4\n"
    "pmix.nmap s raw:node0,node1\n"
    "pmix.pmap s raw:0,1;2,3\n"
    "pmix.job.arr [\n"
    "pmix.max.size n 4\n"
    "pmix.pdata [\npmix.rank r 0\npmix.nodeid n 0\npmix.nrank h 0\n]\n"
    "]\n"
    "pmix.pdata [\npmix.rank r 1\npmix.nodeid n 0\nparent p 1\n]\n"
    "pmix.pdata [\npmix.rank r 2\npmix.nodeid n 1\ncookie b xyz\n]\n"
    "pmix.pdata [\npmix.rank r 2\npmix.qual.val [\nk s v\nq n 1\n]\n]\n"
    "pmix.node.arr [\npmix.hname s node1\npmix.alias s n1,one\n]\n"
    "pmix.app.arr [\npmix.appnum n 0\n]\n";

struct pshm_server harness_server = {.parameters = {.max_size = MAX_SEGMENT_SIZE}};
struct mock_hash mock_hash;

static pmix_namespace_t *nspace;
static char *temp_directory;
static char warning[1024];
static bool has_warning;

/* The linker sends the module's warnings here. */
[[gnu::format(printf, 1, 2)]] void __wrap_pshm_log_warning(const char *format, ...);

void __wrap_pshm_log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof(warning), format, arguments);
    va_end(arguments);
    has_warning = true;
}

const char *harness_take_warning(void)
{
    return PSHM_TAKE(has_warning, false) ? warning : nullptr;
}

static pmix_status_t mock_cache_job_info(struct pmix_namespace_t *, pmix_info_t *, size_t)
{
    return PMIX_SUCCESS;
}

static pmix_status_t mock_store(const pmix_proc_t *, pmix_scope_t, pmix_kval_t *)
{
    mock_hash.store_count++;
    return PMIX_SUCCESS;
}

static pmix_status_t mock_fetch(
#if PSHM_SINCE(5, 0, 7)
    struct pmix_peer_t *,
#endif
    const pmix_proc_t *, pmix_scope_t, bool, const char *, pmix_info_t *, size_t,
#if PSHM_SINCE(7, 0, 0)
    pmix_realm_t,
#endif
    pmix_list_t *)
{
    mock_hash.fetch_count++;
    return PMIX_ERR_NOT_FOUND;
}

static void remove_temp_files(void)
{
    remove_temp_directory(temp_directory);
}

/* libpmix leaks a little memory as it starts, which LeakSanitizer is to ignore. */
[[gnu::weak, gnu::visibility("default")]] void __lsan_disable(void);
[[gnu::weak, gnu::visibility("default")]] void __lsan_enable(void);

static void start_libpmix(void)
{
    static pmix_server_module_t no_upcalls;
    temp_directory = create_temp_directory();
    atexit(remove_temp_files);
    if (__lsan_disable)
        __lsan_disable();
    server_start(&(struct server_config){.tmpdir = temp_directory, .gds = "hash"}, &no_upcalls);
    if (__lsan_enable)
        __lsan_enable();
}

void harness_start(void)
{
    static pmix_gds_base_module_t mock_module;
    if (temp_directory)
        return;
    start_libpmix();
    REQUIRE(pshm_is_libpmix_compatible());
    mock_module.cache_job_info = mock_cache_job_info;
    mock_module.store = mock_store;
    mock_module.fetch = mock_fetch;
    pshm_hash_module = (struct pshm_gds_module *)&mock_module;
    pshm_server_operations.init(&harness_server);
    nspace = PMIX_NEW(pmix_namespace_t);
    nspace->nspace = format_string(HARNESS_NSPACE);
}

static pmix_value_t read_value(const struct infos *infos, char type, char *text)
{
    uint32_t number = (uint32_t)strtoul(text, nullptr, 10);
    pmix_proc_t proc = make_proc(HARNESS_NSPACE, number);
    // clang-format off
    switch (type) {
    case 'n': return VALUE(PMIX_UINT32, uint32, number);
    case 'h': return VALUE(PMIX_UINT16, uint16, (uint16_t)number);
    case 'r': return VALUE(PMIX_PROC_RANK, rank, number);
    case 'b': return (pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {text, strlen(text)}};
    case 'p': return VALUE(PMIX_PROC, proc, obstack_copy(infos->arena, &proc, sizeof(proc)));
    case '0': return VALUE(PMIX_STRING, string, nullptr);
    case '!': return VALUE(PMIX_DATA_ARRAY, darray, nullptr);
    default: return VALUE(PMIX_STRING, string, text);
    }
    // clang-format on
}

/* libpmix expands a map in any other notation itself, and trusts it. */
static bool is_compressed_map(const char *key, char type, const char *text)
{
    return (pshm_is_key(key, PMIX_NODE_MAP) || pshm_is_key(key, PMIX_PROC_MAP)) && type != 'n' &&
           strncmp(text, "raw:", 4) != 0;
}

static void read_infos(struct infos *infos, char **remaining, unsigned depth)
{
    for (char *line; (line = strsep(remaining, "\n")) && strcmp(line, "]") != 0;) {
        const char *key = strsep(&line, " "), *type = strsep(&line, " ");
        if (!type || infos->count == infos->capacity || is_compressed_map(key, *type, line ?: ""))
            continue;
        if (*type == '!' && depth > 0) /* libpmix cannot pack an array that holds one */
            continue;
        if (*type == '[' && depth < MAX_DEPTH) {
            struct infos nested = infos_create_nested(infos, 8);
            read_infos(&nested, remaining, depth + 1);
            infos_add_array(infos, key, &nested);
        } else {
            infos_add(infos, key, read_value(infos, *type, line ?: ""));
        }
        if (pshm_is_key(key, "q"))
            infos->items[infos->count - 1].flags = PMIX_INFO_QUALIFIER;
    }
}

pmix_status_t harness_register_job(const char *description)
{
    harness_start();
    PSHM_LOCKED();
    PSHM_AUTO_FREE char *text = format_string("%s", description);
    struct infos infos = infos_create(64);
    read_infos(&infos, &(char *){text}, 0);
    has_warning = false;
    mock_hash = (struct mock_hash){};

    pmix_status_t status = pshm_server_operations.register_job(&harness_server, FROM_NSPACE(nspace),
                                                               infos.items, infos.count);
    nspace->nprocs =
        pshm_job_has_writer(harness_get_job()) ? harness_get_job()->segment.mapping->rank_count : 0;
    infos_destroy(&infos);
    return status;
}

struct pshm_job *harness_get_job(void)
{
    return pshm_job_find(&harness_server, HARNESS_NSPACE);
}

int harness_deregister_job(void **)
{
    PSHM_LOCKED();
    pshm_server_operations.deregister_job(&harness_server, HARNESS_NSPACE);
    return 0;
}

void harness_commit(pmix_rank_t rank)
{
    static const char *const keys[] = {"uint32", "string", "bytes", "packed"};
    PSHM_LOCKED();
    pmix_proc_t proc = make_proc(HARNESS_NSPACE, rank);
    const pmix_value_t values[] = {
        VALUE(PMIX_UINT32, uint32, rank),
        VALUE(PMIX_STRING, string, "text"),
        {PMIX_BYTE_OBJECT, .data.bo = {"bytes", 5}},
        VALUE(PMIX_PROC, proc, &proc),
    };

    for (size_t i = 0; i < countof(keys); i++)
        MUST(
            pshm_server_operations.store(&harness_server, &proc, PMIX_GLOBAL, keys[i], &values[i]));
    pshm_server_operations.end_commit(&harness_server);
}

static void print_error(void *, uint64_t offset, const char *description)
{
    fprintf(stderr, "at offset %ju: %s\n", (uintmax_t)offset, description);
}

void harness_verify_segment(void)
{
    PSHM_LOCKED();
    struct pshm_job *job = harness_get_job();
    if (!pshm_job_has_writer(job))
        return;
    struct pshm_verifier verifier = {.mapping = job->segment.mapping, .on_error = print_error};
    REQUIRE(pshm_verify_segment(&verifier) == 0);
    REQUIRE(verifier.error_count == 0);
}
