# The C library. CC, CFLAGS and LDFLAGS are the caller's; a variant build also names its own BUILD folder.
SONAME := libmxautograd.so.0
LIBRARY := $(BUILD)/libmxautograd.so

CFLAGS ?= $(OPTIMIZATION)
OPTIMIZATION := -O3
# These folders have no loops over elements, so -O3 would only make them larger.
WITHOUT_LOOPS := abi autograd compile formats ops/numpy services symbol transforms
$(patsubst %,$(BUILD)/obj/%/%.o,$(WITHOUT_LOOPS)): OPTIMIZATION := -O2
# The two -fno flags let loops with maths and comparisons vectorise; unlike -ffast-math, they change no result.
ISO_DIALECT := -std=c11 -Icapi/include -Icapi/src -Wall -Wextra -Wshadow -Wvla
# In the library only base/os/ sees the system's extensions. Tests and benchmarks see them too.
C_DIALECT := $(ISO_DIALECT) -D_GNU_SOURCE
C_CODEGEN := -fPIC -fvisibility=hidden -pthread -fno-math-errno -fno-trapping-math -ffp-contract=fast

# -DMXAG_BASELINE_ONLY in CPPFLAGS leaves out the other instruction sets, for a variant that is quicker to build.
ISAS := baseline
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
ISAS += $(if $(filter -DMXAG_BASELINE_ONLY,$(CPPFLAGS)),,avx2 avx512)
endif
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512

OS_SOURCES := $(sort $(wildcard capi/src/base/os/posix/*.c))
TUNED_SOURCES := $(sort $(wildcard capi/src/kernels/tuned/*.c))
SOURCES := $(filter-out $(TUNED_SOURCES),$(sort $(wildcard capi/src/*/*.c capi/src/*/*/*.c))) $(OS_SOURCES)
OBJECTS := $(SOURCES:capi/src/%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/operator_families.o
COMPILE = @mkdir -p $(@D) && echo "  CC $(@:$(BUILD)/obj/%=%)" && \
	$(CC) $(if $(filter $(OS_SOURCES),$<),$(C_DIALECT),$(ISO_DIALECT)) $(C_CODEGEN) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

define tuned_variant
OBJECTS += $$(TUNED_SOURCES:capi/src/%.c=$$(BUILD)/obj/%.$(1).$(2).o)
$$(BUILD)/obj/%.$(1).$(2).o: capi/src/%.c mk/library.mk
	$$(COMPILE) -DISA=$(1) -DREAL_BITS=$(2) $$(ISA_FLAGS_$(1))
endef
$(foreach isa,$(ISAS),$(foreach bits,32 64,$(eval $(call tuned_variant,$(isa),$(bits)))))

.PHONY: library install
library: $(LIBRARY) $(BUILD)/compat/libmxnet.so ## Build build/libmxautograd.so

$(BUILD)/obj/%.o: capi/src/%.c mk/library.mk
	$(COMPILE)

# Gathers the OPERATORS(family, ...) list that ends each family's file, so no second list can fall behind.
$(BUILD)/operator_families.c: $(SOURCES)
	@mkdir -p $(@D)
	@{ echo '#include "dispatch/registry.h"'; printf '#define EACH_FAMILY(F)'; \
	   sed -n 's/^OPERATORS(\([a-z0-9_]*\),.*/ F(\1)/p' $(SOURCES) | tr -d '\n'; \
	   printf '\nFAMILY_TABLE(EACH_FAMILY);\n'; } > $@

$(BUILD)/obj/operator_families.o: $(BUILD)/operator_families.c
	$(COMPILE)

# nodelete: worker threads and thread-exit hooks point into the library, so dlclose() must not unmap it.
$(BUILD)/$(SONAME): $(OBJECTS) capi/exports.map
	@echo "  LD $(@F)"
	@$(CC) -shared -pthread $(CFLAGS) -Wl,-soname,$(SONAME) -Wl,--version-script=capi/exports.map -Wl,-z,nodelete \
		$(OBJECTS) -o $@ $(LDFLAGS) $(LDLIBS) -lm

$(LIBRARY): $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/compat/libmxnet.so: $(BUILD)/$(SONAME)
	@mkdir -p $(@D) && ln -sf ../$(SONAME) $@

install: library ## Install the library, its header and a pkg-config file under PREFIX
	install -d $(DESTDIR)$(PREFIX)/include $(DESTDIR)$(PREFIX)/lib/pkgconfig
	install -m 644 capi/include/mxautograd.h $(DESTDIR)$(PREFIX)/include
	install -m 755 $(BUILD)/$(SONAME) $(DESTDIR)$(PREFIX)/lib
	ln -sf $(SONAME) $(DESTDIR)$(PREFIX)/lib/libmxautograd.so
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' capi/mxautograd.pc.in \
		> $(DESTDIR)$(PREFIX)/lib/pkgconfig/mxautograd.pc

-include $(OBJECTS:.o=.d)
