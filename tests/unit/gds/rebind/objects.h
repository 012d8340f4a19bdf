/* The interface of the shared objects that the rebinding tests load. */
#pragma once

#define EXPORT [[gnu::visibility("default")]]

/* What each definition of the function returns. */
enum definition {
    ORIGINAL = 1,
    OTHER,
    REPLACEMENT
};

typedef int function_t(void);

/* The function that is rebound. */
EXPORT function_t get_definition;
/* Calls get_definition() through the GOT of the object that defines it. */
EXPORT function_t call_from_definer;
/* Calls get_definition() through the GOT of caller.c. */
EXPORT function_t call_function;
/* pshm_rebind_symbol() from `original` to a function that returns REPLACEMENT, and its undo. */
typedef int rebind_fn(void *original);
EXPORT rebind_fn rebind_function, restore_function;
