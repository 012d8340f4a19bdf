# Stops unless the compiler is GCC 16 or later, or Clang 22 or later, which the fuzzers need.
# Sets LANGUAGE_CFLAGS.
AC_DEFUN([PSHM_CHECK_COMPILER], [
    AC_MSG_CHECKING([whether $CC is recent enough])
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
int recent;
]])], [AC_MSG_RESULT([yes])], [
        AC_MSG_RESULT([no])
        AC_MSG_ERROR([pmix-shm needs GCC 16 or later, but $CC is $($CC --version | sed 1q).
Put a newer gcc first in PATH, or name it with CC=.])])

    # A pmix_value_t is mostly a union, and GCC clears only the member that an initialiser names.
    # Neither libpmix nor a segment may be given the rest as stack contents. Clang always clears it.
    LANGUAGE_CFLAGS=-std=gnu23
    AC_CHECK_DECL([__clang__], [], [LANGUAGE_CFLAGS="$LANGUAGE_CFLAGS -fzero-init-padding-bits=all"])
    AC_SUBST([LANGUAGE_CFLAGS])
])
