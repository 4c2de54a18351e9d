# Test programs in C, which need variant builds of the library, and the fuzzers.
ONE_ISA_NO_CACHE := -DMXAG_BASELINE_ONLY -DMXAG_NO_MEMORY_CACHE
THREAD_SANITIZED := $(BUILD)/tsan
FUZZED := $(BUILD)/fuzz
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_TARGETS := tables pictures params safetensors symbol attributes

# $(call link_test,COMPILER AND FLAGS): against the library in the program's own folder.
link_test = @echo "  CC $(@F)" && $(1) $(C_DIALECT) -O1 -g -pthread $(filter %.c,$^) -o $@ \
	-L$(@D) -lmxautograd -lm -Wl,-rpath,'$$ORIGIN'
TEST_CLIENT := tests/c/client.c tests/c/client.h capi/include/mxautograd.h

.PHONY: thread-sanitized-library fuzzed-library
thread-sanitized-library:
	@$(MAKE) library BUILD=$(THREAD_SANITIZED) CFLAGS="-O1 -g1 -fsanitize=thread" CPPFLAGS=-DMXAG_BASELINE_ONLY

# The sanitizers' runtime is in the program, so the library links with symbols undefined. No fuzzer reaches the
# tuned kernels, which Clang takes minutes to instrument.
fuzzed-library:
	@$(MAKE) library BUILD=$(FUZZED) CC=$(FUZZ_CC) CFLAGS="-O1 -g1 $(SANITIZE) -fsanitize=fuzzer-no-link" \
		CPPFLAGS="$(ONE_ISA_NO_CACHE)" LDFLAGS= ISA_FLAGS_baseline="-O0 -fno-sanitize=all"

$(BUILD)/%_test: tests/c/%.c $(TEST_CLIENT) | $(LIBRARY)
	$(call link_test,$(CC))

$(SANITIZED)/failing_%_test: tests/c/failing_%.c tests/c/faults.c tests/c/faults.h $(TEST_CLIENT) | sanitized-library
	$(call link_test,$(CC) $(SANITIZE))

$(THREAD_SANITIZED)/%_test: tests/c/%.c $(TEST_CLIENT) | thread-sanitized-library
	$(call link_test,$(CC) -fsanitize=thread)

$(SANITIZED)/replay_%: tests/fuzz/%.c tests/fuzz/replay.c $(wildcard tests/fuzz/*.h) $(TEST_CLIENT) | sanitized-library
	$(call link_test,$(CC) $(SANITIZE))

$(FUZZED)/fuzz_%: tests/fuzz/%.c $(wildcard tests/fuzz/*.h) $(TEST_CLIENT) | fuzzed-library
	$(call link_test,$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer)

# These programs free little in one run, and a small quarantine spares them most of their page faults.
SANITIZER_OPTIONS := ASAN_OPTIONS=quarantine_size_mb=8 UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1

.PHONY: test-robustness
test-long: test-robustness
test-robustness: ## Run the C tests: failed allocations, threads, forks, the fuzzers' inputs
test-robustness: $(BUILD)/lifetimes_test $(THREAD_SANITIZED)/threads_test $(SANITIZED)/failing_jobs_test \
		$(SANITIZED)/failing_hooks_test $(SANITIZED)/failing_operators_test \
		$(FUZZ_TARGETS:%=$(SANITIZED)/replay_%) fuzz-seeds
	$(BUILD)/lifetimes_test
	$(SANITIZER_OPTIONS) $(THREAD_SANITIZED)/threads_test
	@rm -rf $(SANITIZED)/files && mkdir $(SANITIZED)/files
	$(SANITIZER_OPTIONS) $(SANITIZED)/failing_jobs_test $(SANITIZED)/files
	$(SANITIZER_OPTIONS) $(SANITIZED)/failing_hooks_test $(SANITIZED)/files
	$(SANITIZER_OPTIONS) $(SANITIZED)/failing_operators_test $(BUILD)/seeds/symbol/*-[0-9]*
	@set -e; for target in $(FUZZ_TARGETS); do \
		echo "$(SANITIZED)/replay_$$target"; \
		find $(BUILD)/seeds tests/fuzz -path "*/$$target/*" -type f | $(SANITIZER_OPTIONS) xargs $(SANITIZED)/replay_$$target; \
	done

.PHONY: fuzz fuzz-seeds
fuzz-seeds: test-environment
	@PYTHONPATH=tests/support:tests/operators; export PYTHONPATH; $(RUN_PYTHON) tests/fuzz/write_seeds.py $(BUILD)/seeds

# A finding lands in tests/fuzz/findings/, where `make test-robustness` replays it.
fuzz: $(FUZZ_TARGETS:%=fuzz-%) ## Run each fuzzer for FUZZ_SECONDS (needs Clang)
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZED)/fuzz_% fuzz-seeds
	@mkdir -p $(FUZZED)/corpus/$* tests/fuzz/findings/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=120 -malloc_limit_mb=512 -max_len=4096 -print_final_stats=1 \
		-artifact_prefix=tests/fuzz/findings/$*/ $(FUZZED)/corpus/$* $(BUILD)/seeds/$*
