#include "gds/abi/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int pshm_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void pshm_unlock(const int *)
{
    pthread_mutex_unlock(&lock);
}

void pshm_reset_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}
