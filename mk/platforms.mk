# Builds for other systems, with Zig's Clang. Each platform has NuGet's name for it, and a folder under CROSS.
PLATFORMS ?= win-x64 linux-x64 linux-arm64 linux-musl-x64 linux-musl-arm64 osx-x64 osx-arm64
CROSS := $(BUILD)/platforms
TOOLS ?= $(BUILD)/tools

# Zig's name for the platform, and the tag of its wheel.
PLATFORM_win-x64 := x86_64-windows-gnu win_amd64
PLATFORM_linux-x64 := x86_64-linux-gnu.2.17 manylinux_2_17_x86_64
PLATFORM_linux-arm64 := aarch64-linux-gnu.2.17 manylinux_2_17_aarch64
PLATFORM_linux-musl-x64 := x86_64-linux-musl musllinux_1_2_x86_64
PLATFORM_linux-musl-arm64 := aarch64-linux-musl musllinux_1_2_aarch64
PLATFORM_osx-x64 := x86_64-macos.11.0 macosx_11_0_x86_64
PLATFORM_osx-arm64 := aarch64-macos.11.0 macosx_11_0_arm64
machine_of = $(word 1,$(PLATFORM_$(1)))
wheel_tag_of = $(word 2,$(PLATFORM_$(1)))

ZIG := $(abspath $(TOOLS))/zig/ziglang/zig
$(ZIG): | $(VENV_PYTHON)
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --target $(TOOLS)/zig ziglang==0.17.1

# Python for Windows and for Arm: the modules are compiled against their headers, and the tests run them. The C#
# tests run on .NET 9, because under wine 8 a .NET 8 program can crash in wine when it throws after a catch.
WINDOWS_TOOLS := $(abspath $(TOOLS))/windows
ARM_TOOLS := $(abspath $(TOOLS))/arm
CROSS_PYTHON := 3.11
CONDA_CREATE := micromamba create --yes --quiet --channel conda-forge --prefix
$(WINDOWS_TOOLS)/python.exe:
	$(CONDA_CREATE) $(WINDOWS_TOOLS) --platform win-64 python=$(CROSS_PYTHON) dotnet-runtime=9
$(ARM_TOOLS)/bin/python$(CROSS_PYTHON):
	$(CONDA_CREATE) $(ARM_TOOLS) --platform linux-aarch64 python=$(CROSS_PYTHON) sysroot_linux-aarch64=2.17

# The stable ABI is the same on every 64-bit Unix, so one set of headers serves them all.
python_of = $(if $(filter win-%,$(1)),$(WINDOWS_TOOLS)/python.exe,$(ARM_TOOLS)/bin/python$(CROSS_PYTHON))
python_variables = $(if $(filter win-%,$(1)),PYTHON_INCLUDE=$(WINDOWS_TOOLS)/include PYTHON_LIBS=$(WINDOWS_TOOLS)/libs,\
	PYTHON_INCLUDE=$(ARM_TOOLS)/include/python$(CROSS_PYTHON))

# $(call cross_variables,PLATFORM) has make build for it. Unlike other compilers, Zig adds debug information and frame
# pointers unasked; only Apple's ABI needs the latter. It builds its own runtime once for each level of optimisation, so
# every link names the same level. CROSS_LAUNCHER may name a wrapper for the compiler, such as ccache.
CROSS_LAUNCHER ?=
cross_variables = CC_MACHINE=$(call machine_of,$(1)) BLAS= IMAGES= LDLIBS= \
	CC="$(CROSS_LAUNCHER) $(ZIG) cc -target $(call machine_of,$(1)) -g0 -Wno-pass-failed $(if $(filter osx-%,$(1)),,-fomit-frame-pointer)" \
	LDFLAGS="-O2 -s $(if $(filter linux-%,$(1)),-z defs)"

# Outside base/os/ the library is ISO C, for which musl keeps glibc's ABI. So those objects are compiled once for both.
glibc_twin = $(if $(findstring -musl,$(1)),$(subst -musl,,$(1)))
cross_build = BUILD=$(CROSS)/$(1) $(call cross_variables,$(1)) \
	$(if $(call glibc_twin,$(1)),PORTABLE_BUILD=$(CROSS)/$(call glibc_twin,$(1)))

ALL_PLATFORMS := $(patsubst PLATFORM_%,%,$(filter PLATFORM_%-x64 PLATFORM_%-arm64,$(.VARIABLES)))
.PHONY: $(ALL_PLATFORMS:%=library-%) $(ALL_PLATFORMS:%=modules-%)
library-linux-musl-x64: library-linux-x64
library-linux-musl-arm64: library-linux-arm64
$(ALL_PLATFORMS:%=library-%): library-%: | $(ZIG)
	@$(MAKE) library $(call cross_build,$*)

# The library and Python's two modules, as a wheel holds them.
$(foreach platform,$(ALL_PLATFORMS),$(eval modules-$(platform): | $(call python_of,$(platform))))
$(ALL_PLATFORMS:%=modules-%): modules-%: library-% $(BUILD)/python/_cffi.c
	@mkdir -p $(CROSS)/$*/package
	@$(MAKE) python PACKAGE=$(CROSS)/$*/package CFFI_SOURCE=$(BUILD)/python/_cffi.c \
		$(call cross_build,$*) $(call python_variables,$*)
