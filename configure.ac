AC_PREREQ([2.69])
AC_INIT([pmix-shm], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([autogen.sh])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC([gcc-16 gcc cc])
PSHM_CHECK_COMPILER
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])
AC_SUBST([VERSION_NUMBERS], [$(echo "$VERSION" | tr . ,)])

PSHM_CHECK_PMIX
PSHM_CHECK_STORE
PSHM_CHECK_TOOLS
PSHM_CHECK_SLURM
PSHM_CHECK_TESTS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
