# libpmi and libpmi2. They have the sonames of Slurm's, so they and their headers are outside the
# default search paths. "exec" in a directory's name makes `make install-exec` install it.
pmiexecdir = $(pkglibdir)/pmi
pmiexecincludedir = $(pmiexecdir)/include
pmiexecslurmdir = $(pmiexecincludedir)/slurm
pmiexecpkgconfigdir = $(libdir)/pkgconfig

pmiexecinclude_HEADERS = pmi/client/include/pmi.h pmi/client/include/pmi2.h
pmiexecslurm_HEADERS = $(pmiexecinclude_HEADERS)

noinst_LTLIBRARIES += pmi/libclient.la
pmi_libclient_la_LIBADD = pmi/libwire.la shmem/libreader.la
pmi_libclient_la_SOURCES = \
    pmi/client/api.h pmi/client/buffer.h \
    pmi/client/channel.c pmi/client/channel.h \
    pmi/client/clique.c pmi/client/clique.h \
    pmi/client/discovery.c pmi/client/discovery.h \
    pmi/client/requests.c pmi/client/requests.h \
    pmi/client/session.c pmi/client/session.h \
    pmi/client/singleton.c pmi/client/singleton.h \
    pmi/client/spawn.c pmi/client/spawn.h \
    shmem/util/log.c

# Calls within a library must not reach another implementation in the same process.
AS_PMI_LIBRARY = -shared -version-info 0:0:0 -Wl,-Bsymbolic-functions $(AS_PORTABLE)

pmiexec_LTLIBRARIES = pmi/libpmi.la pmi/libpmi2.la
pmi_libpmi_la_SOURCES = pmi/client/pmi1.c pmi/client/pmi1_kvs.c pmi/client/pmi1_kvs.h \
    pmi/client/pmi1_options.c pmi/client/pair_keys.c pmi/client/pair_keys.h
pmi_libpmi_la_LDFLAGS = $(AS_PMI_LIBRARY)
pmi_libpmi_la_LIBADD = pmi/libclient.la
pmi_libpmi2_la_SOURCES = pmi/client/pmi2.c
pmi_libpmi2_la_LDFLAGS = $(AS_PMI_LIBRARY)
pmi_libpmi2_la_LIBADD = pmi/libclient.la

pmiexecpkgconfig_DATA = pmi/pmix-shm-pmi.pc pmi/pmix-shm-pmi2.pc
$(pmiexecpkgconfig_DATA): pmi/client/library.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) pmi && sed -e 's/[@]PACKAGE@/$(PACKAGE)/' -e 's/[@]VERSION@/$(VERSION)/' \
	    -e 's/[@]NAME@/$(patsubst pmix-shm-%.pc,%,$(@F))/' $(srcdir)/pmi/client/library.pc.in >$@

EXTRA_DIST += pmi/client/library.pc.in
CLEANFILES += $(pmiexecpkgconfig_DATA)
