/* Locates the libraries for the command-line tools. Returned strings are the caller's to free. */
#pragma once

/* The configured library directory, for messages. */
extern const char pshm_configured_libdir[];

/* Returns the real path of the directory that contains the loader, or NULL if it is not installed.
 * The one in this program's prefix takes precedence, so that the prefix is relocatable. */
char *pshm_find_libdir(void);

/* Loads the libpmix that ld.so selects for this process. Returns its real path, or NULL. */
char *pshm_find_default_libpmix(void);
