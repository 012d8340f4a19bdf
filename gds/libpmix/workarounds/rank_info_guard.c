/* Upstream: pmix_ptl_base_connection_handler() in src/mca/ptl/base/ptl_base_connection_hdlr.c.
 * Affected: libpmix 4.2.2 to 6.1.
 *
 * If a connection fails, the handler releases the rank's pmix_rank_info_t, and the peer's
 * destructor releases it again. It is then freed while it is in the namespace's list of ranks, and
 * the server hangs or crashes when it next uses that list. Its `peerid` also keeps the failed
 * peer's index, so deregistering the rank disconnects the client that reuses the index.
 *
 * The guard is one more reference, held until the handler has returned. If the handler released
 * one too many, the guard is left in its place. */
#include "gds/libpmix/workarounds/rank_info_guard.h"

#include "gds/libpmix/private.h"

static struct {
    pmix_rank_info_t *rank_info; /* retained; NULL if there is no guard */
    int32_t reference_count;     /* of rank_info, including the peer's and the guard */
    struct event release_event;
} guard;

static int32_t get_reference_count(const pmix_rank_info_t *rank_info)
{
    return rank_info->super.super.obj_reference_count;
}

/* The handler's argument contains the event that the progress thread is running. */
static pmix_peer_t *find_connecting_peer(void)
{
    const pmix_pending_connection_t *connection = pshm_get_running_object(
        PMIX_CLASS(pmix_pending_connection_t), offsetof(pmix_pending_connection_t, ev));

    for (int i = 0; connection && i < pmix_server_globals.clients.size; i++) {
        pmix_peer_t *peer = pmix_pointer_array_get_item(&pmix_server_globals.clients, i);

        if (peer && peer->sd == connection->sd)
            return peer;
    }
    return nullptr;
}

void pshm_rank_info_guard_release(void)
{
    pmix_rank_info_t *rank_info = PSHM_TAKE(guard.rank_info, nullptr);

    if (!rank_info)
        return;
    event_del(&guard.release_event);

    const pmix_peer_t *peer =
        pmix_pointer_array_get_item(&pmix_server_globals.clients, rank_info->peerid);
    if (!peer || peer->info != rank_info)
        rank_info->peerid = -1;
    /* The peer's destructor accounts for one release. */
    if (get_reference_count(rank_info) >= guard.reference_count - 1)
        PMIX_RELEASE(rank_info);
}

static void handle_release_event(evutil_socket_t, short, void *)
{
    pshm_rank_info_guard_release();
}

void pshm_rank_info_guard_acquire(void)
{
    pmix_peer_t *peer = PSHM_SINCE(7, 0, 0) ? nullptr : find_connecting_peer();

    if (!peer || !peer->info)
        return;
    /* This connection may precede the previous one's release_event, even for the same rank. */
    if (guard.rank_info == peer->info)
        guard.reference_count++;
    pshm_rank_info_guard_release();

    PMIX_RETAIN(peer->info);
    guard.rank_info = peer->info;
    guard.reference_count = get_reference_count(peer->info);
    event_assign(&guard.release_event, pmix_globals.evbase, -1, 0, handle_release_event, nullptr);
    event_active(&guard.release_event, EV_TIMEOUT, 0);
}
