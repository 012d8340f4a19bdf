#include "gds/libpmix/workarounds/commit_end.h"

#include "gds/abi/lock.h"
#include "gds/libpmix/private.h"

static struct {
    void (*end_commit)(void);
    bool is_open;
    pthread_t thread;
    struct event idle_event;
} state;

void pshm_note_open_commit(void)
{
    state.thread = pthread_self();
    if (!PSHM_TAKE(state.is_open, true))
        event_active(&state.idle_event, EV_TIMEOUT, 0);
}

void pshm_end_open_commit(void)
{
    if (state.is_open && pthread_equal(state.thread, pthread_self())) {
        state.is_open = false;
        state.end_commit();
    }
}

static void handle_idle_event(evutil_socket_t, short, void *)
{
    PSHM_LOCKED();

    if (PSHM_TAKE(state.is_open, false))
        state.end_commit();
}

void pshm_commit_end_start(void (*end_commit)(void))
{
    state.end_commit = end_commit;
    event_assign(&state.idle_event, pmix_globals.evbase, -1, 0, handle_idle_event, nullptr);
}

void pshm_commit_end_stop(void)
{
    state.is_open = false;
    event_del(&state.idle_event);
}
