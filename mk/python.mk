# The Python package, built in place.
PACKAGE := bindings/python/mxautograd

# $(call require,MODULES): installs those that are missing, and touches nothing otherwise.
require = $(VENV_PYTHON) bindings/python/tools/require.py $(1)

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(BUILD)/python/_cffi.c: capi/include/mxautograd.h bindings/python/tools/emit_cffi.py | $(VENV_PYTHON)
	@mkdir -p $(@D) && echo "  GEN $(@F)"
	@$(call require,numpy cffi)
	@$(VENV_PYTHON) bindings/python/tools/emit_cffi.py $< $@

# The modules take none of the library's flags, so that they serve every variant build.
COMPILE_MODULE = @echo "  CC $(@F)" && \
	$(CC) -shared -fPIC -O2 -Wall -s -DPy_LIMITED_API=0x030A0000 -Icapi/include \
		-I"$$($(VENV_PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		$(filter %.c,$^) -o $@ -L$(BUILD) -lmxautograd -Wl,-rpath,'$$ORIGIN'

$(PACKAGE)/_cffi.abi3.so: $(BUILD)/python/_cffi.c | $(LIBRARY)
	$(COMPILE_MODULE)

$(PACKAGE)/_eager.abi3.so: $(wildcard bindings/python/*.[ch]) capi/include/mxautograd.h | $(VENV_PYTHON) $(LIBRARY)
	$(COMPILE_MODULE) -Wextra -fno-plt -fvisibility=hidden

.PHONY: python
python: library $(PACKAGE)/_cffi.abi3.so $(PACKAGE)/_eager.abi3.so ## Build the Python package in place
	@ln -sf $(abspath $(BUILD)/$(SONAME)) $(PACKAGE)/$(SONAME)

RUN_PYTHON = PYTHONPATH="$(dir $(PACKAGE))$${PYTHONPATH:+:$$PYTHONPATH}" $(VENV_PYTHON)

.PHONY: python-stubs test test-environment test-python lint-python
python-stubs: python
	@$(RUN_PYTHON) -B bindings/python/tools/emit_stubs.py

# Another binding adds its own tests as a prerequisite of `test`.
test: test-python ## Run every test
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
	rm -f $(PACKAGE)/*.so $(PACKAGE)/$(SONAME) $(PACKAGE)/*/*.pyi
