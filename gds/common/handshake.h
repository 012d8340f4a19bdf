/* The handshake between a client and its server.
 *
 * The server advertises PSHM_ADVERTISED_MODULES in PMIX_GDS_MODULE. A client's connection request
 * carries the name of its module, which libpmix treats as a comma-separated list. The client
 * appends an item with its identity and access mode. The job-info reply then starts with
 * PSHM_KEY_ATTACHED if it omits the data in the segment, and is otherwise in hash's format. */
#pragma once

#include <stdint.h>

#include "gds/common/gds_list.h"

#define PSHM_COMPONENT_NAME "shmem"
#define PSHM_MODULE_NAME "shmem.1"
#define PSHM_ADVERTISED_MODULES PSHM_MODULE_NAME ",hash"
/* Replaces PSHM_ADVERTISED_MODULES where a client may have no PMIX_MCA_gds. PMIx 3.2 and enroot
 * then copy PMIX_GDS_MODULE there, so it must name only real components. No stock server repeats a
 * name. Modules of release 0.1.0 do not recognize it, and use the socket. */
#define PSHM_PORTABLE_ADVERTISED_MODULES "hash,hash"
#define PSHM_KEY_ATTACHED "shmem.attached"

struct pshm_handshake {
    uint64_t job; /* hash of the namespace */
    uint32_t rank;
    uint32_t access_mode; /* enum pshm_access_mode */
    uint64_t segment;     /* hash of the id of the segment that the client mapped */
};

struct pshm_handshake_string {
    char text[96];
};

struct pshm_handshake_string pshm_handshake_format(const struct pshm_handshake *handshake);

/* Returns false if `modules` contains no handshake. */
bool pshm_handshake_parse(const char *modules, struct pshm_handshake *handshake);

/* Whether `modules`, the value of PMIX_GDS_MODULE or NULL, is from a server that uses the store. */
bool pshm_is_store_advertised(const char *modules);
