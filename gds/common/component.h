/* The ABI between the loader and a server's module. It needs no PMIx header. */
#pragma once

#include "gds/common/parameters.h"

/* pmix_mca_base_component_t, which is the same in every libpmix since 2.0. */
struct pshm_mca_component {
    int mca_version[3];
    char project[16];
    int project_version[3];
    char framework[32];
    int framework_version[3];
    char name[64];
    int version[3];
    int (*open)(void);
    int (*close)(void);
    int (*query)(void **module, int *priority);
    int (*register_parameters)(void);
    char reserved[32];
};

/* libpmix 4.2.2 and earlier expect more fields after the common part, all of which may be zero. */
struct pshm_padded_component {
    struct pshm_mca_component common;
    char padding[128];
};

struct pshm_entry_points {
    /* False if the libpmix that is loaded is not the one that the module was built for. */
    bool (*is_compatible)(void);
    /* Returns the gds module. */
    void *(*create_module)(const struct pshm_server_parameters *parameters);
};

/* Increment the suffix when this structure or the parameters change: an upgrade leaves older
 * modules installed. */
#define PSHM_ENTRY_POINTS pshm_entry_points_2
#define PSHM_ENTRY_POINTS_SYMBOL "pshm_entry_points_2"

extern const struct pshm_entry_points PSHM_ENTRY_POINTS;
