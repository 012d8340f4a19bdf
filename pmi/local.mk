noinst_LTLIBRARIES += pmi/libwire.la
pmi_libwire_la_SOURCES = pmi/wire/message.c pmi/wire/message.h \
    shmem/util/string_map.c shmem/util/string_map.h

noinst_LTLIBRARIES += pmi/libserver.la
pmi_libserver_la_CPPFLAGS = $(AM_CPPFLAGS) $(EVENT_CFLAGS)
pmi_libserver_la_LIBADD = pmi/libwire.la $(EVENT_LIBS)
pmi_libserver_la_SOURCES = \
    pmi/server/collective.c pmi/server/collective.h \
    pmi/server/connection.c pmi/server/connection.h \
    pmi/server/host.h \
    pmi/server/interfaces.c pmi/server/interfaces.h \
    pmi/server/records.c pmi/server/records.h \
    pmi/server/requests.c pmi/server/requests.h \
    pmi/server/service.c pmi/server/service.h \
    pmi/server/state.h \
    pmi/server/store.c pmi/server/store.h \
    pmi/server/watchdog.c pmi/server/watchdog.h
