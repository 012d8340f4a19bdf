/* Upstream: pmix_server_commit(). Affected: every libpmix.
 *
 * It passes a commit to store() key by key, and has no hook for its end. The commit has ended when
 * the same thread enters any other slot, and at the latest in an event that precedes the commit's
 * reply. Another thread can get the lock between two keys, so its calls end nothing. */
#pragma once

/* `end_commit` is called under the lock. */
void pshm_commit_end_start(void (*end_commit)(void));
void pshm_commit_end_stop(void);

/* Call these under the lock: the first from store(), the second from the other slots. */
void pshm_note_open_commit(void);
void pshm_end_open_commit(void);
