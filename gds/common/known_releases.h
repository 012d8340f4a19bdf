/* The releases of libpmix that the client works with. */
#pragma once

#define PSHM_VERSION(major, minor, release) ((major) << 16 | (minor) << 8 | (release))

/* Snapshots from before fetch() had a realm are also numbered 7.0.0. They lack this symbol. */
#define PSHM_REQUEST_REALM_SYMBOL "pmix_gds_base_request_realm"

/* Returns the PSHM_VERSION() of a `text` such as "4.2.2rc2", or 0 if it is not a version. */
unsigned pshm_parse_libpmix_version(const char *text);

/* `has_request_realm` is whether that libpmix exports PSHM_REQUEST_REALM_SYMBOL. */
bool pshm_is_known_libpmix(unsigned version, bool has_request_realm);
