man_MANS = docs/man/pmix-shm-inspect.1 docs/man/pmix-shm-run.1
if WITH_SLURM
man_MANS += docs/man/pmix_shm.8
endif
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/docs/man/*.scd))
CLEANFILES += $(man_MANS)

docs/man/%: docs/man/%.scd
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(SCDOC) <$< >$@.new && mv $@.new $@

# Every page of the manual is distributed and installed.
dist_doc_DATA = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/docs/*.md))
developmentdocdir = $(docdir)/development
dist_developmentdoc_DATA = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/docs/development/*.md))

TESTS += tests/integration/docs/messages.bats
EXTRA_DIST += tests/integration/docs/messages.bats tests/integration/docs/compare_messages.py
