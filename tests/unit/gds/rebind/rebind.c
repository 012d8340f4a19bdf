/* pshm_rebind_symbol(), on the shared objects that local.mk builds in OBJECT_DIRECTORY. */
#include "tests/unit/gds/rebind/objects.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/unit/shmem/fixture.h"

#define PATH(name) OBJECT_DIRECTORY "/" name ".so"

constexpr size_t MAX_MAPS_SIZE = 8192;

static void *handles[8];
static size_t handle_count;
static void *original;
static atomic_bool is_stopping;

/* The teardown closes the handle. */
static void *load_object(const char *path, int flags)
{
    void *handle = dlopen(path, RTLD_LAZY | flags);

    if (!handle)
        fail_msg("%s", dlerror());
    return handles[handle_count++] = handle;
}

static function_t *load_caller(const char *path, int flags)
{
    return dlsym(load_object(path, flags), "call_function");
}

static bool is_loaded(const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    if (handle)
        dlclose(handle);
    return handle;
}

static int load_original(void **)
{
    original = dlsym(load_object(PATH("original"), RTLD_LOCAL), "get_definition");
    is_stopping = false;
    return 0;
}

/* Fails if rebinding has leaked a reference to an object: each caller depends on a definer. */
static int unload_objects(void **)
{
    while (handle_count > 0)
        dlclose(handles[--handle_count]);
    return is_loaded(PATH("original")) || is_loaded(PATH("other")) ? -1 : 0;
}

static void assert_rebinds_and_restores(function_t *call)
{
    for (int i = 0; i < 2; i++) {
        assert_int_equal(rebind_function(original), 1);
        assert_null(dlerror());
        assert_int_equal(call(), REPLACEMENT);
        assert_int_equal(rebind_function(original), 0);
        assert_int_equal(restore_function(original), 1);
        assert_int_equal(call(), ORIGINAL);
    }
}

/* Tests the slot before the first call binds it, and after. */
static void assert_keeps_other_definition(function_t *call)
{
    for (int i = 0; i < 2; i++) {
        assert_int_equal(rebind_function(original), 0);
        assert_int_equal(call(), OTHER);
    }
}

static void test_unbound_lazy_slot_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("lazy"), RTLD_LOCAL));
}

static void test_bound_lazy_slot_is_rebound(void **)
{
    function_t *call = load_caller(PATH("lazy"), RTLD_LOCAL);

    assert_int_equal(call(), ORIGINAL);
    assert_rebinds_and_restores(call);
}

static void test_global_object_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("lazy"), RTLD_GLOBAL));
}

static void test_full_relro_slot_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("relro"), RTLD_LOCAL));
}

static void test_no_plt_slot_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("no_plt"), RTLD_LOCAL));
}

static void test_slot_without_relro_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("no_relro"), RTLD_LOCAL));
}

static void test_definition_in_scope_of_root_is_rebound(void **)
{
    assert_rebinds_and_restores(load_caller(PATH("root_with_original"), RTLD_LOCAL));
}

static void test_definer_is_unchanged(void **)
{
    function_t *call = dlsym(handles[0], "call_from_definer");

    for (int i = 0; i < 2; i++) {
        assert_int_equal(rebind_function(original), 0);
        assert_int_equal(call(), ORIGINAL);
    }
}

static void test_global_interposer_stays(void **)
{
    load_object(PATH("other"), RTLD_GLOBAL);
    assert_keeps_other_definition(load_caller(PATH("lazy"), RTLD_LOCAL));
    assert_keeps_other_definition(load_caller(PATH("relro"), RTLD_LOCAL));
    assert_keeps_other_definition(load_caller(PATH("no_plt"), RTLD_LOCAL));
}

/* The caller's own dependency is the original, but its root lists the interposer first. */
static void test_interposer_in_scope_of_root_stays(void **)
{
    assert_keeps_other_definition(load_caller(PATH("root_with_other"), RTLD_LOCAL));
}

static void test_second_library_keeps_its_callers(void **)
{
    function_t *call_other = load_caller(PATH("other_caller"), RTLD_LOCAL);
    function_t *call = load_caller(PATH("lazy"), RTLD_LOCAL);

    assert_int_equal(rebind_function(original), 1);
    assert_int_equal(call(), REPLACEMENT);
    assert_int_equal(call_other(), OTHER);
}

static void test_deepbind_object_keeps_its_definition(void **)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("AddressSanitizer rejects RTLD_DEEPBIND\n");
    skip();
#endif
    load_object(PATH("original"), RTLD_GLOBAL);
    assert_keeps_other_definition(load_caller(PATH("other_caller"), RTLD_DEEPBIND));
}

/* Only the dynamic linker's own binding keeps the definer loaded for such a caller. */
static void test_caller_without_dependency_is_rebound_once_bound(void **)
{
    load_object(PATH("original"), RTLD_GLOBAL);
    function_t *call = load_caller(PATH("underlinked"), RTLD_LOCAL);

    assert_int_equal(rebind_function(original), 0);
    assert_int_equal(call(), ORIGINAL);
    assert_rebinds_and_restores(call);
}

static void test_namespaces_are_independent(void **)
{
    function_t *call = load_caller(PATH("lazy"), RTLD_LOCAL);
    void *handle = dlmopen(LM_ID_NEWLM, PATH("root_with_rebinder"), RTLD_LAZY);

    assert_non_null(handle);
    handles[handle_count++] = handle;
    function_t *call_in_namespace = dlsym(handle, "call_function");
    rebind_fn *rebind_in_namespace = dlsym(handle, "rebind_function");

    /* The global scope of the base namespace does not apply to the new one. */
    assert_int_equal(rebind_function(original), 1);
    load_object(PATH("other"), RTLD_GLOBAL);
    assert_int_equal(rebind_in_namespace(dlsym(handle, "get_definition")), 1);
    assert_int_equal(restore_function(original), 1);
    assert_int_equal(call(), ORIGINAL);
    assert_int_equal(call_in_namespace(), REPLACEMENT);
}

static void assert_executable_output(const char *preload, const char *caller, int changed_count,
                                     enum definition definition)
{
    char *command, expected[32], actual[32] = "";

    assert_true(asprintf(&command, "LD_PRELOAD='%s' '%s/executable' '%s' '%s'", preload,
                         OBJECT_DIRECTORY, PATH("original"), caller) > 0);
    // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command has no external input
    FILE *output = popen(command, "r");
    if (!output)
        err(1, "%s", command);
    free(command);
    assert_non_null(fgets(actual, sizeof(actual), output));
    assert_int_equal(pclose(output), 0);
    snprintf(expected, sizeof(expected), "%d %d %d %d", changed_count, definition, definition,
             definition);
    assert_string_equal(actual, expected);
}

static void test_non_pie_executable_is_rebound(void **)
{
    assert_executable_output("", PATH("lazy"), 2, REPLACEMENT);
    assert_executable_output("", PATH("underlinked"), 2, REPLACEMENT);
    /* A GLOB_DAT slot holds the executable's PLT entry, and so follows the executable's slot. */
    assert_executable_output("", PATH("no_plt"), 1, REPLACEMENT);
}

static void test_preloaded_interposer_stays(void **)
{
    assert_executable_output(PATH("other"), PATH("lazy"), 0, OTHER);
}

/* Copies the lines of /proc/self/maps that name an object of this test. */
static void read_mappings(char mappings[MAX_MAPS_SIZE])
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[1024];
    size_t length = 0;

    if (!maps)
        err(1, "/proc/self/maps");
    while (length < MAX_MAPS_SIZE && fgets(line, sizeof(line), maps))
        if (strstr(line, "/rebind/objects/"))
            length += snprintf(mappings + length, MAX_MAPS_SIZE - length, "%.*s\n",
                               (int)(strchr(line, ' ') - line + sizeof("rwxp")), line);
    fclose(maps);
    assert_true(length > 0 && length < MAX_MAPS_SIZE);
}

static void test_page_protections_are_restored(void **)
{
    char expected[MAX_MAPS_SIZE], actual[MAX_MAPS_SIZE];

    load_object(PATH("lazy"), RTLD_LOCAL);
    load_object(PATH("relro"), RTLD_LOCAL);
    load_object(PATH("no_plt"), RTLD_LOCAL);
    load_object(PATH("no_relro"), RTLD_LOCAL);
    read_mappings(expected);
    assert_int_equal(rebind_function(original), 4);
    read_mappings(actual);
    assert_string_equal(actual, expected);
    assert_int_equal(restore_function(original), 4);
    read_mappings(actual);
    assert_string_equal(actual, expected);
}

/* The seccomp filter applies to this thread only. */
static void *rebind_without_mprotect(void *changed_count)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    /* The first allocation creates the thread's malloc arena, with mprotect(). */
    void *volatile allocation = malloc(1);

    free(allocation);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){countof(filter), filter}) ==
            0)
        *(int *)changed_count = rebind_function(original);
    return nullptr;
}

static void test_failed_mprotect_skips_only_that_object(void **)
{
    function_t *call_relro = load_caller(PATH("relro"), RTLD_LOCAL);
    function_t *call_lazy = load_caller(PATH("lazy"), RTLD_LOCAL);
    int changed_count = -1;
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, nullptr, rebind_without_mprotect, &changed_count), 0);
    assert_int_equal(pthread_join(thread, nullptr), 0);
    assert_int_equal(changed_count, 1);
    assert_int_equal(call_relro(), ORIGINAL);
    assert_int_equal(call_lazy(), REPLACEMENT);
}

static void test_rebound_object_can_be_unloaded(void **)
{
    load_object(PATH("relro"), RTLD_LOCAL);
    assert_int_equal(rebind_function(original), 1);
    dlclose(handles[--handle_count]);
    assert_false(is_loaded(PATH("relro")));
    assert_int_equal(restore_function(original), 0);
    assert_rebinds_and_restores(load_caller(PATH("relro"), RTLD_LOCAL));
}

/* Loads, calls and unloads `path` until `is_stopping`. Returns `path` after a failure. */
static void *reload_repeatedly(void *path)
{
    while (!is_stopping) {
        void *handle = dlopen(path, RTLD_LAZY);
        if (!handle)
            return path;

        int definition = ((function_t *)dlsym(handle, "call_function"))();
        dlclose(handle);
        if (definition != ORIGINAL && definition != REPLACEMENT)
            return path;
    }
    return nullptr;
}

static void *rebind_repeatedly(void *)
{
    while (!is_stopping) {
        rebind_function(original);
        restore_function(original);
    }
    return nullptr;
}

static void test_other_threads_load_call_and_rebind(void **)
{
    static char paths[][sizeof(PATH("no_plt"))] = {PATH("lazy"), PATH("relro"), PATH("no_plt")};
    function_t *call = load_caller(PATH("no_plt"), RTLD_LOCAL);
    pthread_t threads[countof(paths) + 1];

    for (size_t i = 0; i < countof(threads); i++)
        assert_int_equal(i < countof(paths)
                             ? pthread_create(&threads[i], nullptr, reload_repeatedly, paths[i])
                             : pthread_create(&threads[i], nullptr, rebind_repeatedly, nullptr),
                         0);
    for (int i = 0; i < 2000; i++) {
        rebind_function(original);
        restore_function(original);
    }
    is_stopping = true;
    for (size_t i = 0; i < countof(threads); i++) {
        void *failed_path;

        assert_int_equal(pthread_join(threads[i], &failed_path), 0);
        assert_null(failed_path);
    }
    assert_rebinds_and_restores(call);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, load_original, unload_objects)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_unbound_lazy_slot_is_rebound),
        TEST(test_bound_lazy_slot_is_rebound),
        TEST(test_global_object_is_rebound),
        TEST(test_full_relro_slot_is_rebound),
        TEST(test_no_plt_slot_is_rebound),
        TEST(test_slot_without_relro_is_rebound),
        TEST(test_definition_in_scope_of_root_is_rebound),
        TEST(test_definer_is_unchanged),
        TEST(test_global_interposer_stays),
        TEST(test_interposer_in_scope_of_root_stays),
        TEST(test_second_library_keeps_its_callers),
        TEST(test_deepbind_object_keeps_its_definition),
        TEST(test_caller_without_dependency_is_rebound_once_bound),
        TEST(test_namespaces_are_independent),
        TEST(test_non_pie_executable_is_rebound),
        TEST(test_preloaded_interposer_stays),
        TEST(test_page_protections_are_restored),
        TEST(test_failed_mprotect_skips_only_that_object),
        TEST(test_rebound_object_can_be_unloaded),
        TEST(test_other_threads_load_call_and_rebind),
    };

#if !defined(__x86_64__) && !defined(__aarch64__)
    puts("rebinding is implemented for x86-64 and AArch64 only");
    return 77;
#endif
    /* Ends a deadlock. */
    alarm(120);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
