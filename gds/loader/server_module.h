/* Opening the server's module. libpmix's private layouts change between patch releases, and a
 * server uses many of them, so each module is built for one version and named after it. */
#pragma once

#include "gds/common/component.h"
#include "shmem/util/error.h"

/* Returns NULL if there is no module for the libpmix that pshm_libpmix_open() has found. */
const struct pshm_entry_points *pshm_open_server_module(struct pshm_error *error);
