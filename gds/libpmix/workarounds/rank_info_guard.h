/* Keeps libpmix from corrupting the pmix_rank_info_t of a client whose connection fails. */
#pragma once

/* Call it from assign_module(). Does nothing unless libpmix is handling a client's connection. */
void pshm_rank_info_guard_acquire(void);

/* Call it from finalize(). */
void pshm_rank_info_guard_release(void);
