/* Redirects a process's calls of a function by rewriting the GOT slots of its loaded objects. */
#pragma once

#include <stddef.h>

/* Points every reference to the function `name` that resolves to `original` at `replacement`.
 * Returns the number of references that were changed. A call with `original` and `replacement`
 * swapped undoes it.
 *
 * `original` is the address of the definition, as dlsym() returns it for the handle of the defining
 * object. RTLD_DEFAULT may give an interposer, or a PLT entry of a non-PIE executable.
 *
 * These references stay unchanged:
 * - those of the objects that contain `original` and `replacement`;
 * - those of other link-map namespaces, and of objects that are loaded later;
 * - function pointers in data, and those that dlsym() returns;
 * - those of an object for which mprotect() fails;
 * - a lazy reference that is not bound yet, unless it is certain to resolve to `original`;
 * - all, on architectures other than x86-64 and AArch64.
 *
 * Other threads may call the function, and load or unload objects, meanwhile. A caller may have
 * copied `replacement` from a slot, so it must stay callable after the undo.
 *
 * It calls dlopen(), so it must not run in a dl_iterate_phdr() callback, nor on a thread that a
 * constructor may be waiting for. It clears dlerror(). */
size_t pshm_rebind_symbol(const char *name, void *original, void *replacement);
