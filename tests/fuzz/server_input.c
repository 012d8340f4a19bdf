/* The server's parsers of the host's job info and of the blob of a fence. */
#include "gds/abi/lock.h"
#include "gds/libpmix/private.h"
#include "gds/server/operations.h"
#include "tests/fuzz/target.h"
#include "tests/support/support.h"
#include "tests/unit/gds/harness.h"

#include <glob.h>

/* A second registration of the same job follows a form feed. */
static bool run_job_info(const uint8_t *bytes, size_t size)
{
    PSHM_AUTO_FREE char *text = copy_as_string(bytes, size);
    bool accepted = true;
    char *remaining = text;
    for (int i = 0; i < 2 && remaining; i++) {
        pmix_status_t status = harness_register_job(strsep(&remaining, "\f"));
        REQUIRE(status == PMIX_SUCCESS || harness_take_warning());
        accepted &= status == PMIX_SUCCESS && pshm_job_is_shared(harness_get_job());
        harness_verify_segment();
    }
    harness_deregister_job(nullptr);
    return accepted;
}

static void make_job_info_seeds(emit_fn *emit)
{
    static const char maps_only[] = "pmix.nmap s raw:a,b,c\npmix.pmap s raw:0,3;1,4;2\n";
    PSHM_AUTO_FREE char *updated = format_string(
        "%s\fpmix.node.arr [\npmix.nodeid n 1\npmix.alias s d\n]\npmix.local.size n 2\n"
        "pmix.pdata [\npmix.rank r 4\npmix.hname s b\n]\n",
        maps_only);
    emit(harness_sample_job, strlen(harness_sample_job));
    emit(maps_only, strlen(maps_only));
    emit(updated, strlen(updated));
}

const struct target job_info_target = {"job-info", run_job_info, make_job_info_seeds};

static pmix_status_t reject_compound(pmix_pointer_array_t *, pmix_buffer_t *, void *, int32_t *,
                                     pmix_data_type_t type)
{
    /* libpmix would write these past the end of the value. */
    REQUIRE(type != PMIX_APP && type != PMIX_INFO && type != PMIX_PDATA && type != PMIX_BUFFER &&
            type != PMIX_QUERY);
    return PMIX_ERR_NOT_SUPPORTED;
}

/* libpmix trusts the inside of an array, a process name or any other compound value, whichever
 * store asks it to unpack one. Only its unpackers of flat types stay enabled. */
static void disable_compound_types(void)
{
    const pmix_bfrops_base_active_module_t *active;
    PMIX_LIST_FOREACH (active, &pmix_bfrops_globals.actives, pmix_bfrops_base_active_module_t)
        for (int type = PMIX_VALUE + 1; type < active->component->types.size; type++) {
            pmix_bfrop_type_info_t *info =
                pmix_pointer_array_get_item(&active->component->types, type);
            if (info && type != PMIX_KVAL && type != PMIX_PROC_RANK)
                info->odti_unpack_fn = reject_compound;
        }
}

static pmix_status_t store_fence(const uint8_t *bytes, size_t size)
{
    PSHM_LOCKED();
    pmix_server_trkr_t tracker = {.collect_type = PMIX_COLLECT_YES};
    pmix_nspace_caddy_t member = {.ns = TO_NSPACE(harness_get_job()->nspace)};
    PSHM_CLEANUP(pshm_modex_close) struct pshm_modex modex;

    PMIX_CONSTRUCT(&member.super, pmix_list_item_t);
    PMIX_CONSTRUCT(&tracker.nslist, pmix_list_t);
    pmix_list_append(&tracker.nslist, &member.super);
    pshm_modex_open(&modex, (pmix_byte_object_t){(char *)bytes, size}, nullptr, &tracker);
    return pshm_server_operations.store_modex(&harness_server, &modex);
}

/* Rank 0 is local, so no fence may change what it has committed. */
static bool run_fence(const uint8_t *bytes, size_t size)
{
    struct pshm_value value;
    MUST(harness_register_job("pmix.job.size n 4\n"));
    pshm_writer_set_access_mode(harness_get_job()->writer, 0, PSHM_ACCESS_ATTACHED);
    harness_commit(0);
    disable_compound_types();

    pmix_status_t status = store_fence(bytes, size);
    REQUIRE(status == PMIX_SUCCESS || harness_take_warning());
    REQUIRE(pshm_get_by_name(harness_get_job()->segment.mapping, 0, "string", PSHM_SCOPE_REMOTE,
                             &value) == 0);
    REQUIRE(strcmp(value.bytes, "text") == 0);
    pshm_value_clear(&value);
    harness_verify_segment();
    harness_deregister_job(nullptr);
    return status == PMIX_SUCCESS;
}

/* The blobs of real servers: those that `pmix-host --save-fences` left in $FENCE_DIRECTORY. */
static void make_fence_seeds(emit_fn *emit)
{
    PSHM_AUTO_FREE char *pattern = format_string("%s/node1.[12]", getenv("FENCE_DIRECTORY"));
    glob_t files;
    EXPECT(glob(pattern, 0, nullptr, &files) == 0, "there is no %s", pattern);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char blob[8192];
        FILE *file = fopen(files.gl_pathv[i], "re");
        REQUIRE(file);
        emit(blob, fread(blob, 1, sizeof(blob), file));
        fclose(file);
    }
    globfree(&files);
}

const struct target fence_target = {"fence", run_fence, make_fence_seeds};
