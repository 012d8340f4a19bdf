/* pmix-threads: ranks that call PMIx from several threads, or in ways that bypass libpmix.
 *
 *   finalize         other threads get while the main thread calls PMIx_Finalize()
 *   empty-nspace     gets with an empty namespace, as MPICH makes them */
#include "tests/support/client.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEY "endpoint"

constexpr int VALUE_SIZE = 100000;
constexpr int THREAD_COUNT = 4;

static pmix_proc_t peer;
static atomic_uint hit_count;

/* Returns at the first error. libpmix may instead leave a get blocked until the process exits. */
static void *get_until_error(void *)
{
    pmix_value_t *value;

    while (PMIx_Get(&peer, KEY, nullptr, 0, &value) == PMIX_SUCCESS) {
        EXPECT(is_endpoint(value, &peer, KEY, 1, VALUE_SIZE), "%s of rank %u has a wrong value",
               KEY, peer.rank);
        free(value->data.bo.bytes);
        free(value);
        hit_count++;
    }
    return nullptr;
}

static void finalize_during_gets(void)
{
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_t thread;

        EXPECT(pthread_create(&thread, nullptr, get_until_error, nullptr) == 0, "pthread_create");
        pthread_detach(thread);
    }
    while (hit_count < 10 * THREAD_COUNT)
        usleep(1000);
    client_finish();
    usleep(50000);
}

/* Only the fast-get library reports the access mode "segment,fast". */
static void get_with_empty_nspace(void)
{
    pmix_proc_t unnamed = make_proc("", peer.rank);
    pmix_value_t *value;

    MUST(PMIx_Get(&unnamed, KEY, nullptr, 0, &value));
    EXPECT(is_endpoint(value, &peer, KEY, 1, VALUE_SIZE), "%s of rank %u has a wrong value", KEY,
           peer.rank);
    PMIX_VALUE_RELEASE(value);
    unnamed.rank = self.rank;

    char *mode = get_access_mode(&unnamed);
    printf("with an empty namespace: %s\n", mode);
    free(mode);
    client_finish();
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2, "usage: pmix-threads finalize | empty-nspace");
    client_init();
    peer = make_proc(self.nspace, (self.rank + 1) % get_job_size(self.nspace));
    put_endpoint(PMIX_GLOBAL, KEY, 1, VALUE_SIZE);
    MUST(PMIx_Commit());
    MUST(fence_job(true));
    if (strcmp(argv[1], "finalize") == 0)
        finalize_during_gets();
    else
        get_with_empty_nspace();
    return 0;
}
