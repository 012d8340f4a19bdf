# The objects differ in their linker options and DT_NEEDED order, which libtool would rearrange.
# They ignore CFLAGS and LDFLAGS, where hardening and sanitizer options would change what they test.
rebind_sources = $(srcdir)/tests/unit/gds/rebind
rebind_objects = tests/unit/gds/rebind/objects
REBIND_LINK = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) -O2 -o $@ \
    -Wl,--no-as-needed,-z,lazy,-z,relro,-rpath,$(abs_builddir)/$(rebind_objects) -L$(rebind_objects)
REBIND_LINK_SHARED = $(REBIND_LINK) -shared -fPIC -Wl,-soname,$(@F)
rebind_definer_inputs = $(rebind_sources)/definer.c $(rebind_sources)/objects.h
rebind_caller_inputs = $(rebind_sources)/caller.c $(rebind_objects)/original.so

$(rebind_objects)/original.so: $(rebind_definer_inputs)
	$(REBIND_LINK_SHARED) -DDEFINITION=ORIGINAL $(rebind_sources)/definer.c
$(rebind_objects)/other.so: $(rebind_definer_inputs)
	$(REBIND_LINK_SHARED) -DDEFINITION=OTHER $(rebind_sources)/definer.c
$(rebind_objects)/lazy.so: $(rebind_caller_inputs)
	$(REBIND_LINK_SHARED) $(rebind_caller_inputs)
$(rebind_objects)/relro.so: $(rebind_caller_inputs)
	$(REBIND_LINK_SHARED) -Wl,-z,now $(rebind_caller_inputs)
$(rebind_objects)/no_plt.so: $(rebind_caller_inputs)
	$(REBIND_LINK_SHARED) -fno-plt $(rebind_caller_inputs)
$(rebind_objects)/no_relro.so: $(rebind_caller_inputs)
	$(REBIND_LINK_SHARED) -fno-plt -Wl,-z,norelro,--hash-style=sysv $(rebind_caller_inputs)
$(rebind_objects)/underlinked.so: $(rebind_caller_inputs)
	$(REBIND_LINK_SHARED) $(rebind_sources)/caller.c
$(rebind_objects)/other_caller.so: $(rebind_sources)/caller.c $(rebind_objects)/other.so
	$(REBIND_LINK_SHARED) $(rebind_sources)/caller.c -l:other.so
$(rebind_objects)/rebinder.so: $(rebind_sources)/rebinder.c $(rebind_sources)/objects.h \
    $(srcdir)/gds/client/rebind.c $(srcdir)/gds/client/rebind.h
	$(REBIND_LINK_SHARED) $(rebind_sources)/rebinder.c $(srcdir)/gds/client/rebind.c
$(rebind_objects)/root_with_original.so: $(rebind_objects)/underlinked.so
	$(REBIND_LINK_SHARED) -l:underlinked.so -l:original.so
$(rebind_objects)/root_with_other.so: $(rebind_objects)/other.so $(rebind_objects)/lazy.so
	$(REBIND_LINK_SHARED) -l:other.so -l:lazy.so
$(rebind_objects)/root_with_rebinder.so: $(rebind_objects)/rebinder.so $(rebind_objects)/lazy.so
	$(REBIND_LINK_SHARED) -l:rebinder.so -l:lazy.so
$(rebind_objects)/executable: $(rebind_sources)/executable.c $(rebind_objects)/rebinder.so \
    $(rebind_objects)/original.so
	$(REBIND_LINK) -fno-pie -no-pie $(rebind_sources)/executable.c -l:rebinder.so -l:original.so

rebind_test_objects = $(rebind_objects)/executable $(rebind_objects)/lazy.so \
    $(rebind_objects)/no_plt.so $(rebind_objects)/no_relro.so $(rebind_objects)/original.so \
    $(rebind_objects)/other.so $(rebind_objects)/other_caller.so $(rebind_objects)/rebinder.so \
    $(rebind_objects)/relro.so $(rebind_objects)/root_with_original.so \
    $(rebind_objects)/root_with_other.so $(rebind_objects)/root_with_rebinder.so \
    $(rebind_objects)/underlinked.so
CLEANFILES += $(rebind_test_objects)
EXTRA_DIST += tests/unit/gds/rebind/caller.c tests/unit/gds/rebind/definer.c \
    tests/unit/gds/rebind/executable.c

check_PROGRAMS += tests/unit/gds/rebind/rebind
TESTS += tests/unit/gds/rebind/rebind
tests_unit_gds_rebind_rebind_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS) \
    -DOBJECT_DIRECTORY='"$(abs_builddir)/$(rebind_objects)"'
tests_unit_gds_rebind_rebind_LDADD = $(CMOCKA_LIBS)
tests_unit_gds_rebind_rebind_SOURCES = gds/client/rebind.c tests/unit/gds/rebind/objects.h \
    tests/unit/gds/rebind/rebind.c tests/unit/gds/rebind/rebinder.c
EXTRA_tests_unit_gds_rebind_rebind_DEPENDENCIES = $(rebind_test_objects)
