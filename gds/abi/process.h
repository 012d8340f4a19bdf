/* libpmix's state of this process. */
#pragma once

#include "gds/abi/types.h"

struct event_base;

enum pshm_role {
    PSHM_ROLE_NONE, /* a tool, or a program that only lists components */
    PSHM_ROLE_SERVER,
    PSHM_ROLE_CLIENT
};

/* These four need only pshm_libpmix_open(). The peer is NULL outside PMIx_Init() and its like. */
struct pmix_peer_t *pshm_get_own_peer(void);
bool pshm_has_expected_globals(void);
/* Registers a string parameter of `component`. libpmix replaces *storage with a string that it
 * owns. */
void pshm_register_string_parameter(const void *component, const char *name, const char *help,
                                    char **storage);
/* The storage of a string parameter of libpmix, or NULL if it has none of that name. */
char **pshm_find_string_parameter(const char *framework, const char *component, const char *name);

enum pshm_role pshm_get_role(void);
/* False once a client is in its last PMIx_Finalize(). */
bool pshm_is_initialized(void);
const pmix_proc_t *pshm_get_own_proc(void);
/* For a client. */
struct pmix_peer_t *pshm_get_server_peer(void);
const char *pshm_get_own_hostname(void);
/* The progress thread's, from libpmix 4.2. */
struct event_base *pshm_get_event_base(void);
/* NULL if libpmix has no namespace of that name. */
struct pmix_namespace_t *pshm_find_nspace(const char *name);
