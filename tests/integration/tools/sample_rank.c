/* sample-rank COMMAND...: each rank puts one value of every type that the inspector decodes. Rank 0
 * then runs the command, while the others wait. */
#include "tests/support/client.h"

#include <math.h>
#include <spawn.h>
#include <sys/wait.h>

static void put_value(const char *key, pmix_value_t value)
{
    MUST(PMIx_Put(PMIX_GLOBAL, key, &value));
}

static void put_array(const char *key, pmix_data_type_t type, size_t size, void *elements)
{
    pmix_data_array_t array = {.type = type, .size = size, .array = elements};

    put_value(key, VALUE(PMIX_DATA_ARRAY, darray, &array));
}

static void put_samples(void)
{
    pmix_proc_t proc = make_proc("other", 300);

    put_value("s.bool", VALUE(PMIX_BOOL, flag, true));
    put_value("s.int8", VALUE(PMIX_INT8, int8, -8));
    put_value("s.int32", VALUE(PMIX_INT32, int32, -100 - (int32_t)self.rank));
    put_value("s.uint64", VALUE(PMIX_UINT64, uint64, UINT64_MAX));
    put_value("s.float", VALUE(PMIX_FLOAT, fval, 0.25F));
    put_value("s.double", VALUE(PMIX_DOUBLE, dval, -1.5));
    put_value("s.infinite", VALUE(PMIX_DOUBLE, dval, INFINITY));
    put_value("s.string", VALUE(PMIX_STRING, string, "gr\xc3\xbcn"));
    put_value("s.bytes", VALUE(PMIX_BYTE_OBJECT, bo, ((pmix_byte_object_t){"\0\1\xff", 3})));
    put_value("s.proc", VALUE(PMIX_PROC, proc, &proc));
    put_value("s.timeval", VALUE(PMIX_TIMEVAL, tv, ((struct timeval){1700000000, 5})));
    put_value("s.envar", VALUE(PMIX_ENVAR, envar, ((pmix_envar_t){"PATH", "/bin", ':'})));
    put_array("s.integers", PMIX_INT64, 3, (int64_t[]){INT64_MIN, -1, 200});
    put_array("s.strings", PMIX_STRING, 2, (char *[]){"a", ""});
    put_array("s.infos", PMIX_INFO, 1, &TRUE_INFO("flag"));
    put_value("escape\033[2J", VALUE(PMIX_STRING, string, "\033]0;x\a\n\"\\\xff\xc2\x9b"));
    MUST(PMIx_Put(PMIX_LOCAL, "scoped", &VALUE(PMIX_STRING, string, "local value")));
    MUST(PMIx_Put(PMIX_REMOTE, "scoped", &VALUE(PMIX_STRING, string, "remote value")));
    put_endpoint(PMIX_GLOBAL, "endpoint", 0, 100);
}

static void run_command(char **command)
{
    pid_t child;
    int status;

    EXPECT(posix_spawnp(&child, command[0], nullptr, nullptr, command, environ) == 0 &&
               waitpid(child, &status, 0) == child && status == 0,
           "%s failed", command[0]);
}

int main(int argc, char **argv)
{
    EXPECT(argc > 1, "usage: sample-rank COMMAND...");
    client_init();
    put_samples();
    MUST(PMIx_Commit());
    MUST(fence_job(true));
    if (self.rank == 0)
        run_command(argv + 1);
    client_finish();
    return 0;
}
