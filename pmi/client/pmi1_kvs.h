/* The PMI_KVS_ functions of libpmi. */
#pragma once

/* Frees the key-value spaces of PMI_KVS_Create(). */
void pshm_destroy_private_spaces(void);
