# What the tests need. The product builds without them; `make check` then says what is missing.
AC_DEFUN([PSHM_CHECK_TESTS], [
    PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [MISSING_FOR_TESTS="$MISSING_FOR_TESTS libcmocka-dev"])
    PKG_CHECK_MODULES([OMPI], [ompi-c], [], [MISSING_FOR_TESTS="$MISSING_FOR_TESTS libopenmpi-dev"])
    AC_PATH_PROG([BATS], [bats])
    AS_IF([test -z "$BATS"], [MISSING_FOR_TESTS="$MISSING_FOR_TESTS bats"])
    AC_SUBST([MISSING_FOR_TESTS])
])
