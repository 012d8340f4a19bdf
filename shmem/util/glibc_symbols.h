/* Included before every source file. The objects that ranks load must work in containers with glibc
 * 2.28, so these functions are bound to their first version, which later releases still have. Those
 * objects also link libdl and libpthread, which had the functions before glibc 2.34. */
#pragma once

#if defined(__x86_64__)
#define PSHM_GLIBC(version) version
#elif defined(__aarch64__)
#define PSHM_GLIBC(version) "2.17"
#endif

#ifdef PSHM_GLIBC
#define PSHM_BIND(name, target, version) \
    __asm__(".symver " #name "," #target "@GLIBC_" PSHM_GLIBC(version))

PSHM_BIND(dladdr, dladdr, "2.2.5");
PSHM_BIND(dladdr1, dladdr1, "2.3.3");
PSHM_BIND(dlclose, dlclose, "2.2.5");
PSHM_BIND(dlerror, dlerror, "2.2.5");
PSHM_BIND(dlinfo, dlinfo, "2.3.3");
PSHM_BIND(dlopen, dlopen, "2.2.5");
PSHM_BIND(dlsym, dlsym, "2.2.5");
PSHM_BIND(pthread_create, pthread_create, "2.2.5");
PSHM_BIND(pthread_join, pthread_join, "2.2.5");
PSHM_BIND(pthread_sigmask, pthread_sigmask, "2.2.5");
/* glibc 2.38 redirects these to variants that also accept the prefix "0b". */
PSHM_BIND(__isoc23_sscanf, __isoc99_sscanf, "2.7");
PSHM_BIND(__isoc23_strtol, strtol, "2.2.5");
PSHM_BIND(__isoc23_strtoul, strtoul, "2.2.5");
PSHM_BIND(__isoc23_strtoull, strtoull, "2.2.5");
#endif
