/* Reads other programs' output and line-oriented files. Returned strings are the
 * caller's to free. */
#pragma once

#include <sys/stat.h>

/* Runs a command from PATH and returns its output, or NULL if it failed. If `file_status` is set,
 * root runs the command as that file's owner. */
char *pshm_capture_output(const char *const *command, const struct stat *file_status);

/* Calls `visit` with each line of a file, without its comment and surrounding whitespace, until
 * that returns true. Returns whether it did. A file that cannot be read has no lines. */
bool pshm_find_line(const char *path, bool (*visit)(char *line, void *context), void *context);

/* Returns the real path of the dependency of `object` whose name starts with `name`, or NULL. */
char *pshm_find_dependency(const char *object, const char *name);

/* Whether `object` needs `soname`, and ld.so cannot find it. */
bool pshm_is_dependency_missing(const char *object, const char *soname);
