/* fence-status: calls the server's gds module as libpmix does when it completes fences. The first
 * fence fails and gets fewer replies than it has participants, as when libpmix cannot allocate
 * one. Prints the status in each reply. */
#include "gds/libpmix/private.h"
#include "tests/fault/single_server.h"
#include "tests/support/support.h"

#if PSHM_SINCE(4, 2, 3)

static void print_reply_status(const char *label)
{
    pmix_peer_t *peer = pmix_globals.mypeer;
    pmix_buffer_t *reply = PMIX_NEW(pmix_buffer_t);
    pmix_status_t status = PMIX_SUCCESS, rc;
    int32_t count = 1;

    PMIX_BFROPS_PACK(rc, peer, reply, &status, 1, PMIX_STATUS);
    MUST(rc);
    MUST(peer->nptr->compat.gds->mark_modex_complete(peer, nullptr, reply));
    PMIX_BFROPS_UNPACK(rc, peer, reply, &status, &count, PMIX_STATUS);
    MUST(rc);
    printf("%s: %s\n", label, status == PMIX_SUCCESS ? "success" : "failure");
    PMIX_RELEASE(reply);
}

static pmix_status_t store_malformed_modex(pmix_server_trkr_t *tracker)
{
    pmix_gds_base_module_t *module = pmix_globals.mypeer->nptr->compat.gds;
    pmix_buffer_t *modex = PMIX_NEW(pmix_buffer_t);
    pmix_byte_object_t node_data = {.bytes = "malformed", .size = 9};
    pmix_status_t rc;

    PMIX_BFROPS_PACK(rc, pmix_globals.mypeer, modex, &node_data, 1, PMIX_BYTE_OBJECT);
    MUST(rc);
#if PSHM_SINCE(7, 0, 0)
    rc = module->store_modex(modex, "job", tracker);
#elif PSHM_SINCE(6, 0, 0)
    rc = module->store_modex(modex, tracker);
#else
    rc = module->store_modex(nullptr, modex, tracker);
#endif
    PMIX_RELEASE(modex);
    return rc;
}

/* libpmix does not export the tracker's class. */
static void start_fence(pmix_server_trkr_t *tracker, size_t participant_count)
{
    *tracker = (pmix_server_trkr_t){.type = PMIX_FENCENB_CMD, .collect_type = PMIX_COLLECT_YES};
    PMIX_CONSTRUCT(&tracker->super, pmix_list_item_t);
    PMIX_CONSTRUCT(&tracker->nslist, pmix_list_t);
    PMIX_CONSTRUCT(&tracker->local_cbs, pmix_list_t);
    for (size_t i = 0; i < participant_count; i++) {
        pmix_list_item_t *participant = PMIX_NEW(pmix_list_item_t);

        pmix_list_append(&tracker->local_cbs, participant);
    }
    pmix_list_append(&pmix_server_globals.collectives, &tracker->super);
}

static void end_fence(pmix_server_trkr_t *tracker)
{
    pmix_list_remove_item(&pmix_server_globals.collectives, &tracker->super);
    PMIX_LIST_DESTRUCT(&tracker->local_cbs);
}

int main(void)
{
    static pmix_server_module_t upcalls;
    static pmix_server_trkr_t tracker; /* for both fences: libpmix may reuse the address */

    start_server("shmem", &upcalls);
    (void)register_job("job", 2, 3);

    start_fence(&tracker, 3);
    EXPECT(store_malformed_modex(&tracker) != PMIX_SUCCESS, "store_modex accepted malformed data");
    print_reply_status("failed fence, reply 1");
    print_reply_status("failed fence, reply 2");
    end_fence(&tracker);

    start_fence(&tracker, 3);
    print_reply_status("next fence");
    end_fence(&tracker);
    MUST(PMIx_server_finalize());
    return 0;
}

#else

int main(void)
{
    errx(2, "this libpmix has no mark_modex_complete()");
}

#endif
