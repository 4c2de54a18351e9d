# The Python package, built in place, with its tests and linters.
PACKAGE := bindings/python/mxautograd

# $(call require,MODULES): installs those that are missing, and touches nothing otherwise.
require = $(VENV_PYTHON) bindings/python/tools/require.py $(1)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

CFFI_SOURCE := $(BUILD)/python/_cffi.c
$(CFFI_SOURCE): capi/include/mxautograd.h bindings/python/tools/emit_cffi.py | $(VENV_PYTHON)
	@mkdir -p $(@D) && echo "  GEN $(@F)"
	@$(call require,numpy cffi)
	@$(VENV_PYTHON) bindings/python/tools/emit_cffi.py $< $@

PYTHON_INCLUDE = $$($(VENV_PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_LIBS = $$($(VENV_PYTHON) -c 'import sys; print(sys.base_prefix)')/libs
MODULE := $(if $(filter windows,$(SYSTEM)),pyd,abi3.so)
# Python's own functions come from python3.dll on Windows, and from the running program elsewhere.
MODULE_FLAGS_linux := -fPIC -s
MODULE_FLAGS_macos := -Wl,-x -Wl,-undefined,dynamic_lookup
MODULE_FLAGS_windows = -s -DMS_WIN64 "$(PYTHON_LIBS)/python3.lib" $(STATIC_RUNTIME)

# The modules take none of the library's flags, so that they serve every variant build.
COMPILE_MODULE = @echo "  CC $(@F)" && \
	$(CC) -shared -O2 -Wall -DPy_LIMITED_API=0x030A0000 -Icapi/include -I"$(PYTHON_INCLUDE)" \
		$(filter %.c,$^) -o $@ $(LIBRARY) $(BESIDE_$(SYSTEM)) $(MODULE_FLAGS_$(SYSTEM))

$(PACKAGE)/_cffi.$(MODULE): $(CFFI_SOURCE) | $(LIBRARY)
	$(COMPILE_MODULE)

$(PACKAGE)/_eager.$(MODULE): $(wildcard bindings/python/*.[ch]) capi/include/mxautograd.h | $(VENV_PYTHON) $(LIBRARY)
	$(COMPILE_MODULE) -Wextra $(if $(filter linux,$(SYSTEM)),-fno-plt) -fvisibility=hidden

.PHONY: python
python: library $(PACKAGE)/_cffi.$(MODULE) $(PACKAGE)/_eager.$(MODULE) ## Build the Python package in place
	@$(LINK_FILE) $(abspath $(BUILD)/$(SONAME)) $(PACKAGE)/$(SONAME)

RUN_PYTHON = PYTHONPATH="$(dir $(PACKAGE))$${PYTHONPATH:+:$$PYTHONPATH}" $(VENV_PYTHON)

.PHONY: python-stubs test test-environment test-python lint-python
python-stubs: python
	@$(RUN_PYTHON) -B bindings/python/tools/emit_stubs.py

# Another binding adds its own tests as a prerequisite of `test`.
test: test-python ## Run the tests, in every language
test-environment: python
	@$(call require,pytest hypothesis scipy graphviz matplotlib mpi4py tqdm pillow onnx)

test-python: test-environment
	$(VENV_PYTHON) -m pytest -q $(PYTEST_FLAGS)

lint: lint-python
lint-python: python-stubs
	@$(call require,ruff mypy types-cffi onnx)
	$(VENV_PYTHON) -m ruff check
	$(VENV_PYTHON) -m ruff format --check
	$(VENV_PYTHON) -m mypy

clean: clean-python
.PHONY: clean-python
clean-python:
	rm -f $(PACKAGE)/*.$(MODULE) $(PACKAGE)/$(SONAME) $(PACKAGE)/*/*.pyi
