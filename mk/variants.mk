# The Python tests again, on other builds of the library and other instruction sets.
SANITIZED := $(BUILD)/asan
SANITIZE := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
# Python itself is not built for the sanitizer, so its runtime is loaded first. libstdc++ lets it wrap the exceptions
# that SciPy throws. Python leaks by design; the library's own leaks are counted by the tests.
SANITIZER_ENV = LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=2 \
	UBSAN_OPTIONS=print_stacktrace=1

.PHONY: sanitized-library test-long test-sanitized test-isas
test-long: test-sanitized test-isas ## Run the tests that need other builds of the library, which `make test` leaves out

sanitized-library:
	@$(MAKE) library BUILD=$(SANITIZED) CFLAGS="-O1 -g1 $(SANITIZE)" CPPFLAGS=-DMXAG_NO_MEMORY_CACHE

test-sanitized: test-environment sanitized-library ## Run the Python tests under ASan and UBSan (needs GCC)
	$(SANITIZER_ENV) MXAUTOGRAD_LIBRARY=$(abspath $(SANITIZED)/$(SONAME)) \
		$(VENV_PYTHON) -m pytest -q --capture=sys -m "not external and not large and not memory_cache" $(PYTEST_FLAGS)

BEST_ISA = $(RUN_PYTHON) -c 'from mxautograd._native import ffi, lib; \
	status = ffi.new("struct MXAGStatus *"); lib.MXAGGetStatus(status); print(ffi.string(status.best_instruction_set).decode())'

# The tests that reach the kernels most directly. The others combine the same kernels in more ways.
KERNEL_TESTS := tests/operators tests/compile
SAME_ON_EVERY_ISA := tests/operators/test_transformed_operators.py tests/compile/test_compiled_operators.py

test-isas: test-environment ## Run the kernels' Python tests on each instruction set below the processor's best
	@set -e; best=$$($(BEST_ISA)); for isa in $(filter-out $(lastword $(ISAS)),$(ISAS)); do \
		test $$isa != $$best || break; \
		echo "MXAUTOGRAD_ISA=$$isa"; \
		MXAUTOGRAD_ISA=$$isa $(VENV_PYTHON) -m pytest -q -m "not external and not large" \
			$(KERNEL_TESTS) $(SAME_ON_EVERY_ISA:%=--ignore=%) $(PYTEST_FLAGS); \
	done
