# PSHM_REQUIRE(VARIABLE, PKG-CONFIG MODULE, DEBIAN PACKAGE)
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS, or stops and names the package to install.
AC_DEFUN([PSHM_REQUIRE], [
    PKG_CHECK_MODULES([$1], [$2], [],
        [AC_MSG_ERROR([$2 was not found. Install $3, or run tools/setup deps.])])
])
