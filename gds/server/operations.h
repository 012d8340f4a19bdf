/* The server's table of operations. */
#pragma once

#include "gds/libpmix/module.h"
#include "gds/server/server.h"

extern const struct pshm_server_operations pshm_server_operations;
