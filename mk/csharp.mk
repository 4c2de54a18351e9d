# The C# binding. DOTNET is the one on PATH, or else one that micromamba installs under the build folder.
CSHARP := bindings/csharp
CSHARP_BUILD := $(BUILD)/csharp
DOTNET_PREFIX := $(abspath $(BUILD))/dotnet
DOTNET := $(or $(shell dotnet --list-sdks 2>/dev/null | grep -q '^8\.' && command -v dotnet),\
	$(DOTNET_PREFIX)/lib/dotnet/dotnet)
INSTALL_DOTNET := micromamba create --yes --quiet --prefix $(DOTNET_PREFIX) --channel conda-forge dotnet-sdk=8

# The invariant culture needs no ICU. MSBuild reads BuildFolder and Version from the environment, as `format` needs.
DOTNET_ENV = DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
	BuildFolder=$(abspath $(BUILD)) Version=$(VERSION)
RUN_DOTNET = $(DOTNET_ENV) $(DOTNET)
DOTNET_FLAGS := --configuration Release --disable-build-servers --verbosity quiet -maxcpucount:1 -clp:NoSummary
# $(call run_csharp,PROJECT) is the command that runs a project, after `csharp`.
run_csharp = $(RUN_DOTNET) $(CSHARP_BUILD)/bin/$(1)/release/$(1).dll

CSHARP_GOALS := csharp test-csharp lint-csharp dist-csharp bench-csharp
.PHONY: $(CSHARP_GOALS) csharp-inputs
test: test-csharp
lint: lint-csharp
dist: dist-csharp
csharp: ## Build the C# binding, its tests and its examples
bench-csharp: ## Time small operators in C#

ifeq ($(or $(wildcard $(DOTNET)),$(shell command -v micromamba)),)
NO_DOTNET := needs the .NET 8 SDK. Install it with: $(INSTALL_DOTNET)
CSHARP_LEG = missing() { echo "The leg $(NO_DOTNET)" >&2; exit 77; }; missing
$(CSHARP_GOALS):
	@echo "*** SKIPPED: $@ $(NO_DOTNET)" >&2
else
CSHARP_LEG = $(call run_csharp,Examples) relay
demo: csharp

$(DOTNET_PREFIX)/lib/dotnet/dotnet:
	$(INSTALL_DOTNET)

csharp-inputs: python | $(DOTNET)
	@mkdir -p $(CSHARP_BUILD) && cp -p $(BUILD)/$(SONAME) $(CSHARP_BUILD)/libmxautograd.$(SHARED_$(SYSTEM))
	@$(RUN_PYTHON) -B $(CSHARP)/tools/emit_operators.py $(CSHARP_BUILD)/Operators.g.cs

csharp: csharp-inputs
	@echo "  DOTNET build" && $(RUN_DOTNET) build $(CSHARP)/MxAutograd.sln $(DOTNET_FLAGS)

dist-csharp: csharp
	@rm -f dist/MxAutograd.*.nupkg
	@echo "  DOTNET pack" && $(RUN_DOTNET) pack $(CSHARP)/MxAutograd --no-build --output dist $(DOTNET_FLAGS)

test-csharp: dist-csharp ## Run the C# tests, the bucketing example and the installed package
	@$(call run_csharp,Examples) bucketing
	@$(DOTNET_ENV) sh $(CSHARP)/Tests/package.sh $(DOTNET) dist/MxAutograd.$(VERSION).nupkg \
		docs/csharp.md docs/tutorial.md README.md
	@$(RUN_PYTHON) tests/conformance/optimizer_state.py env $(call run_csharp,Tests) --resume
	@$(call api_baseline,check,csharp)
	@$(call run_csharp,Tests) tests/conformance/cases.txt

lint-csharp: csharp
	RunAnalyzers=true $(RUN_DOTNET) format $(CSHARP)/MxAutograd.sln --no-restore --verify-no-changes

bench-csharp: csharp
	@$(call run_csharp,Bench)
endif
