/* Locates installed files relative to a loaded object, so that the prefix is relocatable. Returned
 * strings are the caller's to free. */
#pragma once

/* Returns the real directory of the shared object or program that contains `address`, or NULL. */
char *pshm_get_object_directory(const void *address);

/* The same for the calling object, into which this file is linked. */
char *pshm_get_install_directory(void);

/* dlopen()s `file` in pshm_get_install_directory(). Returns NULL with dlerror() set. */
void *pshm_open_plugin(const char *file, int flags);
