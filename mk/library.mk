# The C library. CC, CFLAGS and LDFLAGS are the caller's; a variant build also names its own BUILD folder.
LIBRARY := $(BUILD)/libmxautograd.$(LINKED_SUFFIX)
MXNET_NAME := $(BUILD)/compat/libmxnet.$(SHARED_$(SYSTEM))

CFLAGS ?= $(OPTIMIZATION)
OPTIMIZATION := -O3
# These folders leave the loops over elements to the kernels, so -O3 would only make them larger.
WITHOUT_LOOPS := abi autograd compile formats ops services symbol transforms
$(patsubst %,$(BUILD)/obj/%/%.o,$(WITHOUT_LOOPS)): OPTIMIZATION := -O2
# The operators that do have such loops.
WITH_LOOPS := elementwise/% array/argmax array/coordinates array/subscript nn/leaky_relu nn/pool_windows \
	primitive/gather primitive/range primitive/reduction primitive/scan vision/picture
$(WITH_LOOPS:%=$(BUILD)/obj/ops/%.o): OPTIMIZATION := -O3
# These mostly run once for each model.
SELDOM_RUN := compile/passes services/module symbol
$(patsubst %,$(BUILD)/obj/%/%.o,$(SELDOM_RUN)): OPTIMIZATION := -Os
# These handle pictures and data files, but mostly describe and check parameters, and have no loops over pixels.
MOSTLY_CHECKS := abi/data_iter kernels/filters ops/vision/borders \
	$(addprefix services/data/,augment_boxes augment_classes decoding iterator records tables)
$(MOSTLY_CHECKS:%=$(BUILD)/obj/%.o): OPTIMIZATION := -Os

ISO_DIALECT := -std=c11 -Icapi/include -Icapi/src -Wall -Wextra -Wshadow -Wvla
# In the library only base/os/ sees the system's extensions. Tests and benchmarks see them too.
C_DIALECT := $(ISO_DIALECT) -D_GNU_SOURCE
# The two -fno flags let loops with maths and comparisons vectorise; unlike -ffast-math, they change no result.
C_CODEGEN := $(CODEGEN_$(SYSTEM)) -fno-math-errno -fno-trapping-math -ffp-contract=fast

# -DMXAG_BASELINE_ONLY in CPPFLAGS leaves out the other instruction sets, for a variant that is quicker to build.
ISAS := baseline
ifneq ($(filter x86_64%,$(CC_MACHINE)),)
ISAS += $(if $(filter -DMXAG_BASELINE_ONLY,$(CPPFLAGS)),,avx2 avx512)
endif
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512

OS_SOURCES := $(sort $(wildcard $(OS_FOLDERS:%=capi/src/base/os/%/*.c)))
TUNED_SOURCES := $(sort $(wildcard capi/src/kernels/tuned/*.c))
SOURCES := $(filter-out $(TUNED_SOURCES),$(sort $(wildcard capi/src/*/*.c capi/src/*/*/*.c))) $(OS_SOURCES)
OBJECTS := $(SOURCES:capi/src/%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/operator_families.o
COMPILE = @mkdir -p $(@D) && echo "  CC $(@:$(BUILD)/obj/%=%)" && \
	$(CC) $(if $(filter $(OS_SOURCES),$<),$(C_DIALECT),$(ISO_DIALECT)) $(C_CODEGEN) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

define tuned_variant
OBJECTS += $$(TUNED_SOURCES:capi/src/%.c=$$(BUILD)/obj/%.$(1).$(2).o)
$$(BUILD)/obj/%.$(1).$(2).o: capi/src/%.c mk/library.mk mk/system.mk
	$$(COMPILE) -DISA=$(1) -DREAL_BITS=$(2) $$(ISA_FLAGS_$(1))
endef
$(foreach isa,$(ISAS),$(foreach bits,32 64,$(eval $(call tuned_variant,$(isa),$(bits)))))

# PORTABLE_BUILD names a finished build, whose objects from outside base/os/ serve this one too.
ifdef PORTABLE_BUILD
OS_OBJECTS := $(OS_SOURCES:capi/src/%.c=$(BUILD)/obj/%.o)
OBJECTS := $(patsubst $(BUILD)/%,$(PORTABLE_BUILD)/%,$(filter-out $(OS_OBJECTS),$(OBJECTS))) $(OS_OBJECTS)
$(PORTABLE_BUILD)/obj/%.o: ;
endif

.PHONY: library install
library: $(LIBRARY) $(MXNET_NAME) ## Build build/libmxautograd.so

$(BUILD)/obj/%.o: capi/src/%.c mk/library.mk mk/system.mk
	$(COMPILE)

# Gathers the OPERATORS(family, ...) list that ends each family's file, so no second list can fall behind.
$(BUILD)/operator_families.c: $(SOURCES)
	@mkdir -p $(@D)
	@{ echo '#include "dispatch/registry.h"'; printf '#define EACH_FAMILY(F)'; \
	   sed -n 's/^OPERATORS(\([a-z0-9_]*\),.*/ F(\1)/p' $(SOURCES) | tr -d '\n'; \
	   printf '\nFAMILY_TABLE(EACH_FAMILY);\n'; } > $@

$(BUILD)/obj/operator_families.o: $(BUILD)/operator_families.c
	$(COMPILE)

# Windows has no patterns for exports, so the names come from the header's prototypes and the list of refused calls.
$(BUILD)/exports.def: capi/include/mxautograd.h capi/src/abi/unsupported.c
	@mkdir -p $(@D)
	@{ echo EXPORTS; sed -nE -e 's/^([A-Za-z][A-Za-z0-9_ ]*[ *])?((MX|NN)[A-Za-z0-9_]+)\(.*/\2/p' \
	   -e 's/^UNSUPPORTED\(([A-Za-z0-9_]+),.*/\1/p' $^; } > $@

$(BUILD)/$(SONAME): $(OBJECTS) $(EXPORTS_$(SYSTEM))
	@echo "  LD $(@F)"
	@$(CC) $(LINK_$(SYSTEM)) $(CFLAGS) $(OBJECTS) -o $@ $(LDFLAGS) $(LDLIBS) $(LIBS_$(SYSTEM))

# On Windows this is the import library, which the linker has written.
$(LIBRARY): $(BUILD)/$(SONAME)
	@$(if $(filter windows,$(SYSTEM)),touch,ln -sf $(SONAME)) $@

$(MXNET_NAME): $(BUILD)/$(SONAME)
	@mkdir -p $(@D) && $(if $(filter windows,$(SYSTEM)),cp $<,ln -sf ../$(SONAME)) $@

install: library ## Install the library, its header and a pkg-config file under PREFIX
	install -d $(DESTDIR)$(PREFIX)/include $(DESTDIR)$(PREFIX)/lib/pkgconfig
	install -m 644 capi/include/mxautograd.h $(DESTDIR)$(PREFIX)/include
ifeq ($(SYSTEM),windows)
	install -D -m 755 $(BUILD)/$(SONAME) $(DESTDIR)$(PREFIX)/bin/$(SONAME)
	install -m 644 $(LIBRARY) $(DESTDIR)$(PREFIX)/lib
else
	install -m 755 $(BUILD)/$(SONAME) $(DESTDIR)$(PREFIX)/lib
	ln -sf $(SONAME) $(DESTDIR)$(PREFIX)/lib/$(notdir $(LIBRARY))
endif
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' capi/mxautograd.pc.in \
		> $(DESTDIR)$(PREFIX)/lib/pkgconfig/mxautograd.pc

-include $(OBJECTS:.o=.d)
