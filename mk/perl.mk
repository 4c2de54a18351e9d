# The Perl distribution, usable in place. Without its toolchain, tests and lint are skipped, with a message.
PERL ?= perl
PERL_ROOT := bindings/perl
PERL_BUNDLE := $(PERL_ROOT)/lib/auto/AI/MXAutograd
PERL_LOCAL_LIB := $(abspath $(BUILD))/perl-modules
PERL_DIST := AI-MXAutograd-$(VERSION)
PERL_STAGE := $(BUILD)/$(PERL_DIST)
PERL_FILES = $(sort $(shell find $(PERL_ROOT) examples bench tests -name blib -prune -o \
	\( -name '*.p[lm]' -o -name '*.t' -o -name '*.PL' \) -print))

PERL_ENV = export PERL="$(PERL)" LOCAL_LIB="$(PERL_LOCAL_LIB)" \
	PERL5LIB="$(abspath $(PERL_ROOT)/lib):$(PERL_LOCAL_LIB)/lib/perl5$${PERL5LIB:+:$$PERL5LIB}" \
	PATH="$$PATH:$(PERL_LOCAL_LIB)/bin"
PERL_REQUIRE := $(PERL_ROOT)/tools/require.sh
PLATYPUS := "FFI::Platypus 2.00" libffi-platypus-perl

.PHONY: perl test-perl test-perl-dist bench-perl lint-perl dist dist-perl clean-perl
perl: library ## Make the Perl module usable in place, with perl -Ibindings/perl/lib
	@mkdir -p $(PERL_BUNDLE)
	@$(LINK_FILE) $(abspath $(BUILD)/$(SONAME) capi/include/mxautograd.h) $(PERL_BUNDLE)

demo: perl
PERL_LEG = $(PERL_ENV); $(PERL_REQUIRE) $(PLATYPUS) && $(PERL) examples/relay/leg.pl

test: test-perl
test-long: test-perl-dist
test-perl: perl python
	@$(PERL_ENV); $(PERL_REQUIRE) --install $(PLATYPUS) || exit 0; \
		$(RUN_PYTHON) tests/conformance/optimizer_state.py $(PERL) tests/conformance/optimizer_state.pl && \
		$(call api_baseline,check,perl) && cd $(PERL_ROOT) && prove $(PROVE_FLAGS) t

test-perl-dist: dist-perl | test-perl ## Install the Perl tarball outside the checkout, and run its README
	@$(PERL_ENV); $(PERL_REQUIRE) $(PLATYPUS) || exit 0; sh $(PERL_ROOT)/tools/try_tarball.sh dist/$(PERL_DIST).tar.gz

bench-perl: perl ## Time small operators in Perl
	@$(PERL_ENV); $(PERL_REQUIRE) $(PLATYPUS) && $(PERL) bench/small_operators.pl

lint: lint-perl
lint-perl:
	@$(PERL_ENV); $(PERL_REQUIRE) --install Perl::Critic libperl-critic-perl || exit 0; \
		perlcritic --quiet --profile $(PERL_ROOT)/.perlcriticrc $(PERL_FILES)

# The tarball carries the library's source and its build under native/.
dist: dist-perl
dist-perl:
	@rm -rf $(PERL_STAGE) && mkdir -p $(PERL_STAGE)/native/mk dist
	@cd $(PERL_ROOT) && tar -cf - --exclude=lib/auto Makefile.PL README.md cpanfile examples lib t | \
		tar -xf - -C $(abspath $(PERL_STAGE))
	@cp -R Makefile capi $(PERL_STAGE)/native && cp $(BUILDS) mk/blas.mk mk/images.mk $(PERL_STAGE)/native/mk
	@cp LICENSE $(PERL_STAGE) && cp tests/conformance/cases.txt $(PERL_STAGE)/t
	@cd $(PERL_STAGE) && touch MANIFEST && find * -type f | LC_ALL=C sort > MANIFEST && \
		$(PERL) Makefile.PL >/dev/null 2>&1 && MAKEFLAGS= make -s dist >/dev/null
	@mv $(PERL_STAGE)/$(PERL_DIST).tar.gz dist && echo "  dist/$(PERL_DIST).tar.gz"

clean: clean-perl
clean-perl:
	rm -rf $(PERL_ROOT)/lib/auto
