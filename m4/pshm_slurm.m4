# Finds Slurm's headers, for the SPANK plugin. Sets SLURM_CPPFLAGS, SLURM_RELEASE (such as
# 24.11, the only release that will load the plugin) and the conditional WITH_SLURM.
AC_DEFUN([PSHM_CHECK_SLURM], [
    AC_ARG_WITH([slurm],
        [AS_HELP_STRING([--with-slurm@<:@=DIR@:>@],
            [build the SPANK plugin, for the Slurm installed under DIR (default: if found)])])
    AS_CASE([$with_slurm],
        [yes|no|""], [],
        [AS_IF([test ! -r "$with_slurm/include/slurm/spank.h"],
             [AC_MSG_ERROR([there is no $with_slurm/include/slurm/spank.h.])])
         AS_IF([test "$with_slurm" != /usr], [SLURM_CPPFLAGS="-isystem $with_slurm/include"])])

    AS_IF([test "$with_slurm" != no], [
        pshm_saved_cppflags=$CPPFLAGS
        CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS"
        AC_CHECK_HEADER([slurm/spank.h],
            [AC_COMPUTE_INT([pshm_slurm], [SLURM_VERSION_NUMBER], [@%:@include <slurm/slurm.h>])
             SLURM_RELEASE=$(printf '%d.%02d' $((pshm_slurm / 65536)) $((pshm_slurm / 256 % 256)))],
            [AS_IF([test -n "$with_slurm"],
                [AC_MSG_ERROR([slurm/spank.h was not found. Install libslurm-dev, or give --with-slurm=DIR.])])])
        CPPFLAGS=$pshm_saved_cppflags])

    AC_MSG_CHECKING([for which Slurm release to build the plugin])
    AC_MSG_RESULT([${SLURM_RELEASE:-none}])
    AC_SUBST([SLURM_CPPFLAGS])
    AC_SUBST([SLURM_RELEASE])
    AM_CONDITIONAL([WITH_SLURM], [test -n "$SLURM_RELEASE"])
])
