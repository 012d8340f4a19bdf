/* PMIx's data types. Their numbers are part of its ABI, so the inspector needs no libpmix. */
#pragma once

#include <stdint.h>

enum pshm_type_kind {
    PSHM_KIND_OPAQUE,
    PSHM_KIND_BOOL,
    PSHM_KIND_OCTET, /* an unsigned integer that libpmix packs as one plain byte */
    PSHM_KIND_SIGNED_OCTET,
    PSHM_KIND_UNSIGNED,
    PSHM_KIND_SIGNED,
    PSHM_KIND_REAL,
    PSHM_KIND_STRING,
    PSHM_KIND_TIMEVAL,
    PSHM_KIND_PROC,
    PSHM_KIND_ENVAR,
    PSHM_KIND_ARRAY,
};

struct pshm_type {
    const char *name; /* NULL for a type that this release does not know */
    enum pshm_type_kind kind;
    uint8_t width;   /* of an integer that is wider than a byte */
    bool is_generic; /* its width depends on the platform */
};

struct pshm_type pshm_get_type(uint64_t number);
