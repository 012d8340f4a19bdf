# What the store and the component need beside libpmix.
AC_DEFUN([PSHM_CHECK_STORE], [
    PSHM_REQUIRE([XXHASH], [libxxhash >= 0.8.0], [libxxhash-dev])
    PSHM_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
    PSHM_REQUIRE([EVENT], [libevent_core], [libevent-dev])
    PSHM_REQUIRE([NUMA], [numa], [libnuma-dev])
    PSHM_REQUIRE([URING], [liburing >= 2.0], [liburing-dev])
])
