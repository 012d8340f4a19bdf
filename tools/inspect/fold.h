/* Range notation for lists. Both functions return allocated strings. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Folds ascending numbers: "0-3,7,10-30:10", where ":10" is the step. */
char *pshm_fold_numbers(const uint32_t *numbers, size_t count);

/* Folds names into a Slurm hostlist, in their order: "n[001-003,007],login". */
char *pshm_fold_hostnames(char *const *hostnames, size_t count);
