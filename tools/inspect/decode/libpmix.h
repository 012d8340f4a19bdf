/* Finds a libpmix and its version. Returned strings are the caller's to free. */
#pragma once

/* Returns the real path of the libpmix that a program loads, itself or through Open MPI 4's plugin,
 * or NULL. The program is not run. */
char *pshm_find_program_libpmix(const char *program);

/* Returns the version as PMIx_Get_version() spells it, or NULL. The library is read, not loaded. */
char *pshm_read_libpmix_version(const char *library);

/* Returns whether the client recognizes `library`, which has that `version`. */
bool pshm_is_known_libpmix_file(const char *library, const char *version);
