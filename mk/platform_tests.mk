# Runs the builds of mk/platforms.mk under wine, qemu and other C libraries. docs/platforms.md says what that shows.
PLATFORM_TESTS := tests/platforms
CONFORM := sh $(PLATFORM_TESTS)/conform.sh
APT_INSTALL := sh $(PLATFORM_TESTS)/install.sh
HOST_PROCESSOR := $(shell uname -m)

# ---- The two programs that conform.sh runs. They end in .exe on every system, so that one script serves. ----

LINK_PROGRAM = @echo "  CC $(@F)" && $(CC) $(C_DIALECT) -Wno-vla -O2 -pthread $(filter %.c,$^) -o $@ \
	$(LIBRARY) $(BESIDE_$(SYSTEM)) $(STATIC_RUNTIME) -lm
$(BUILD)/runner.exe: tests/conformance/runner.c capi/include/mxautograd.h | $(LIBRARY)
	$(LINK_PROGRAM)
$(BUILD)/system.exe: $(PLATFORM_TESTS)/system.c $(wildcard tests/c/client.[ch]) capi/include/mxautograd.h | $(LIBRARY)
	$(LINK_PROGRAM)

.PHONY: conformance-programs $(ALL_PLATFORMS:%=programs-%)
conformance-programs: $(BUILD)/runner.exe $(BUILD)/system.exe
$(ALL_PLATFORMS:%=programs-%): programs-%: library-%
	@$(MAKE) conformance-programs $(call cross_build,$*)

# ---- Tools ----

# Microsoft's own C runtime is used where a program has it beside itself, as Python does.
WINE_ENV := WINEPREFIX=$(abspath $(TOOLS))/wine WINEDEBUG=-all WINEDLLOVERRIDES='mshtml=;ucrtbase=n,b' LC_ALL=C.UTF-8
WINE := env $(WINE_ENV) wine
OLD_LINUX := $(abspath $(TOOLS))/gcc8
GLIBC_2_17 := $(OLD_LINUX)/x86_64-conda-linux-gnu/sysroot/lib64
QEMU := qemu-aarch64 -L $(ARM_TOOLS)/aarch64-conda-linux-gnu/sysroot
ARM_MUSL := $(abspath $(TOOLS))/musl-arm64

.PHONY: emulators
emulators:
	@test $(HOST_PROCESSOR) = x86_64 || { echo "These tests need Debian on x86-64." >&2; exit 1; }
	@$(APT_INSTALL) wine wine64 qemu-user musl-tools gcc-mingw-w64-x86-64-win32 \
		gcc-aarch64-linux-gnu libc6-dev-arm64-cross

$(TOOLS)/wine/drive_c: | emulators
	mkdir -p $(TOOLS) && $(WINE) cmd /c exit >/dev/null 2>&1

$(OLD_LINUX)/bin/x86_64-conda-linux-gnu-gcc:
	$(CONDA_CREATE) $(OLD_LINUX) gcc_impl_linux-64=8.5 sysroot_linux-64=2.17

# With lists of its own, so that the system's apt learns of no other architecture.
APT_FOR_ARM := apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State=$(ARM_MUSL) \
	-o Dir::State::status=/dev/null -o Dir::Cache=$(ARM_MUSL) -o APT::Sandbox::User=$$(id -un)
$(ARM_MUSL)/lib/ld-musl-aarch64.so.1:
	mkdir -p $(ARM_MUSL)/lists/partial
	cd $(ARM_MUSL) && $(APT_FOR_ARM) update && $(APT_FOR_ARM) download musl && dpkg-deb --extract musl_*.deb .

# $(call pip_for,PLATFORM) installs another platform's wheels, and refuses those with the wrong tag.
pip_for = $(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
	--only-binary :all: --python-version $(CROSS_PYTHON) $(addprefix --platform ,$(call wheel_tag_of,$(1)))
$(TOOLS)/site/%/scipy: | $(VENV_PYTHON)
	$(call pip_for,$*) --target $(@D) numpy cffi scipy pytest colorama

# ---- Each platform ----

RUNNER_win-x64 := $(WINE)
RUNNER_linux-x64 := $(GLIBC_2_17)/ld-linux-x86-64.so.2 --library-path $(GLIBC_2_17)
RUNNER_linux-arm64 := $(QEMU)
RUNNER_linux-musl-x64 :=
RUNNER_linux-musl-arm64 := qemu-aarch64 -L $(ARM_MUSL)
RUNNABLE := $(filter-out osx-%,$(ALL_PLATFORMS))

.PHONY: $(RUNNABLE:%=conform-%)
conform-win-x64: | $(TOOLS)/wine/drive_c
conform-linux-x64: | $(OLD_LINUX)/bin/x86_64-conda-linux-gnu-gcc
conform-linux-arm64: | $(ARM_TOOLS)/bin/python$(CROSS_PYTHON)
conform-linux-musl-arm64: | $(ARM_MUSL)/lib/ld-musl-aarch64.so.1
$(RUNNABLE:%=conform-%): conform-%: programs-% | emulators
	@$(CONFORM) $(CROSS)/$* $(call machine_of,$*) $(RUNNER_$*)

# The Python that runs each wheel. With a STRIDE of 7 it checks every seventh row of the operator table, as qemu is slow.
PYTHON_win-x64 := $(WINE) $(WINDOWS_TOOLS)/python.exe
PYTHON_linux-x64 := $(abspath $(VENV_PYTHON))
PYTHON_linux-arm64 := $(QEMU) $(ARM_TOOLS)/bin/python$(CROSS_PYTHON)
STRIDE_linux-arm64 := 7
WITH_PYTHON := win-x64 linux-x64 linux-arm64

.PHONY: $(WITH_PYTHON:%=try-wheel-%) try-nuget-win-x64
try-wheel-win-x64: | $(TOOLS)/site/win-x64/scipy $(TOOLS)/wine/drive_c
try-wheel-linux-x64: test-environment
try-wheel-linux-arm64: | $(TOOLS)/site/linux-arm64/scipy emulators
$(WITH_PYTHON:%=try-wheel-%): try-wheel-%: wheel-%
	@rm -rf $(CROSS)/$*/données && $(call pip_for,$*) --no-deps --target $(CROSS)/$*/données $(CROSS)/$*/wheel/*.whl
	@$(call piped,OMP_NUM_THREADS=2 $(PYTHON_$*) $(PLATFORM_TESTS)/try_wheel.py $(CROSS)/$*/données $(TOOLS)/site/$* \
		$(or $(STRIDE_$*),1))

# Windows programs under wine need pipes for their standard streams. $(call piped,COMMAND) keeps the command's status.
piped = bash -o pipefail -c "true | $(1) 2>&1 | cat"

NUGET_TRIAL := $(abspath $(CROSS))/nuget/données
try-nuget-win-x64: nuget-all | $(WINDOWS_TOOLS)/python.exe $(TOOLS)/wine/drive_c
	@$(DOTNET_ENV) BuildFolder=$(NUGET_TRIAL) $(DOTNET) build $(CSHARP)/Tests $(DOTNET_FLAGS) -p:FromPackage=true \
		--source $(abspath $(CROSS))/nuget --packages $(NUGET_TRIAL)/packages --output $(NUGET_TRIAL)/tests
	@$(call piped,OMP_NUM_THREADS=2 TMP=Z:$(NUGET_TRIAL) DOTNET_ROLL_FORWARD=Major $(DOTNET_ENV) $(WINE) \
		$(WINDOWS_TOOLS)/dotnet/dotnet.exe Z:$(NUGET_TRIAL)/tests/Tests.dll tests/conformance/cases.txt)

.PHONY: compare-linux-x64 test-platforms $(ALL_PLATFORMS:%=test-%)
compare-linux-x64: library-linux-x64 python
	$(RUN_PYTHON) -m bench.compare_builds mlp $(BUILD)/$(SONAME) $(CROSS)/linux-x64/$(SONAME)

$(RUNNABLE:%=test-%): test-%: conform-%
$(WITH_PYTHON:%=test-%): test-%: try-wheel-%
test-win-x64: try-nuget-win-x64
$(ALL_PLATFORMS:%=test-%): test-%: wheel-% library
	@$(TOOLS)/packaging/bin/python $(PLATFORM_TESTS)/check_wheel.py $(CROSS)/$*/wheel/*.whl $(BUILD)/$(SONAME)

# The timing comes last, when nothing else runs.
test-platforms: $(PLATFORMS:%=test-%) test-compilers ## Install the cross tools, and test each of PLATFORMS and its packages
	@$(if $(filter linux-x64,$(PLATFORMS)),$(MAKE) compare-linux-x64)

# ---- Quick builds by other compilers, which have every instruction set but optimise only the matrix kernel ----

QUICK := CFLAGS='-w $$(if $$(findstring /tuned/gemm,$$<),-O1,-O0)'
ON_X86 := $(filter x86_64,$(HOST_PROCESSOR))
# musl-gcc sees no kernel headers.
COMPILERS := gcc8 musl-gcc mingw arm-gcc
CC_gcc8 := $(OLD_LINUX)/bin/x86_64-conda-linux-gnu-gcc
CC_musl-gcc := musl-gcc
CC_mingw := x86_64-w64-mingw32-gcc-win32
CC_arm-gcc := aarch64-linux-gnu-gcc
MACHINE_gcc8 := x86_64-linux-gnu
MACHINE_musl-gcc := x86_64-linux-musl
MACHINE_mingw := x86_64-w64-mingw32
MACHINE_arm-gcc := aarch64-linux-gnu
CONFORM_gcc8 := x86_64
CONFORM_musl-gcc := x86_64
CONFORM_mingw := x86_64 $(WINE)
CONFORM_arm-gcc := aarch64 $(if $(ON_X86),qemu-aarch64 -L /usr/aarch64-linux-gnu)

.PHONY: test-compilers test-platforms-quick $(COMPILERS:%=quick-%) $(COMPILERS:%=test-%)
test-compilers: | emulators $(CC_gcc8) $(TOOLS)/wine/drive_c
	@$(MAKE) $(COMPILERS:%=test-%)

$(COMPILERS:%=quick-%): quick-%:
	@$(MAKE) conformance-programs BUILD=$(CROSS)/$* CC="$(CROSS_LAUNCHER) $(CC_$*)" CC_MACHINE=$(MACHINE_$*) $(QUICK)

test-mingw: aligned-moves-mingw
$(COMPILERS:%=test-%): test-%: quick-%
	@mkdir -p $(TOOLS) && $(CONFORM) $(CROSS)/$* $(CONFORM_$*)

# A misaligned spill crashes only on the path that has it, so the whole DLL is searched for aligned AVX moves to memory.
.PHONY: aligned-moves-mingw
aligned-moves-mingw: quick-mingw
	@x86_64-w64-mingw32-objdump -d --no-show-raw-insn $(CROSS)/mingw/libmxautograd.dll > $(CROSS)/mingw/listing.txt
	@! grep -E 'vmov(ap|dqa).*%[yz]mm' $(CROSS)/mingw/listing.txt | grep -m 3 '%r[sb]p'

# For CI. Debian's compilers cost less than Zig, which first builds a C runtime for each platform. On Arm, wine runs
# only Arm programs, so the DLL is only built.
QUICK_PACKAGES := gcc-mingw-w64-x86-64-win32 $(if $(ON_X86),wine wine64 qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
test-platforms-quick: ## Run the conformance cases on quick builds for Windows and Arm
	-@$(APT_INSTALL) $(QUICK_PACKAGES)
	@goals=; skip() { echo "*** SKIPPED: $@: $$1" >&2; }; has() { for tool; do command -v $$tool >/dev/null || return 1; done; }; \
	if ! has $(CC_mingw); then skip "Windows, since MinGW could not be installed"; \
	elif test -n "$(ON_X86)" && has wine; then goals=test-mingw; \
	else goals=quick-mingw; skip "running the Windows build, since there is no wine for x86-64"; fi; \
	if has $(CC_arm-gcc) $(if $(ON_X86),qemu-aarch64); then goals="$$goals test-arm-gcc"; \
	else skip "Arm, since its compiler or qemu could not be installed"; fi; \
	test -z "$$goals" || $(MAKE) $$goals
