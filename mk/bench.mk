# Benchmarks. The peers get environments of their own, unless these variables and MXNET_PYTHON name existing ones.
BENCH := $(BUILD)/bench
PEERS_PYTHON ?= $(BUILD)/peers/torch-jax/bin/python
RUNTIMES_PYTHON ?= $(BUILD)/peers/runtimes/bin/python
# MXNet 1.9.1 needs x86-64 and a NumPy that ends at Python 3.11. Without it, its rows are skipped with a message.
MXNET_CAN_RUN = $(PYTHON) -c 'import platform, sys; sys.exit(platform.machine() != "x86_64" or sys.version_info >= (3, 12))'
USABLE_MXNET = $(or $(wildcard $(MXNET_PYTHON)),$(shell $(MXNET_CAN_RUN) && echo $(MXNET_PYTHON)))

$(BUILD)/peers/torch-jax/bin/python:
	$(PYTHON) -m venv $(BUILD)/peers/torch-jax
	$@ -m pip install --quiet torch==2.13.0 jax==0.10.2 || { rm -r $(BUILD)/peers/torch-jax; false; }

# OpenVINO's one other dependency is its telemetry.
$(BUILD)/peers/runtimes/bin/python:
	$(PYTHON) -m venv $(BUILD)/peers/runtimes
	$@ -m pip install --quiet onnx onnxruntime && $@ -m pip install --quiet --no-deps openvino \
		|| { rm -r $(BUILD)/peers/runtimes; false; }

$(BENCH)/limits: bench/limits.c
	@mkdir -p $(@D) && echo "  CC $(@F)"
	@$(CC) $(C_DIALECT) -O3 -march=native -ffp-contract=fast $< -o $@

.PHONY: bench bench-operators
bench: python $(BENCH)/limits $(PEERS_PYTHON) $(RUNTIMES_PYTHON) ## Time the workloads against their peers (ROWS, WRITE=1)
	@$(if $(USABLE_MXNET),$(MAKE) -s $(USABLE_MXNET))
	$(VENV_PYTHON) -m bench --build $(BUILD) --peers $(PEERS_PYTHON) --runtimes $(RUNTIMES_PYTHON) \
		$(USABLE_MXNET:%=--mxnet %) $(if $(ROWS),--rows $(ROWS)) $(if $(SETTINGS),--settings $(SETTINGS)) $(if $(WRITE),--write)

bench-operators: python $(PEERS_PYTHON) ## List the operators that are over twice as slow as PyTorch's (MATCH, WRITE=1)
	$(VENV_PYTHON) -m bench.operators --peers $(PEERS_PYTHON) $(if $(MATCH),--match '$(MATCH)') $(if $(WRITE),--write)

TIME_PICTURES := bench/pictures.py read $(BUILD)/pictures
WITH_FRONTEND = PYTHONPATH=bindings/python:$(FRONTEND) $(VENV_PYTHON) -m mxautograd.compat

.PHONY: bench-pictures
bench-pictures: frontend $(MXNET_PYTHON) ## Time ImageRecordIter with each decoder, and in MXNet (needs libjpeg-turbo and libpng)
	@$(MAKE) library BUILD=$(BUILD)/images IMAGES=system
	@$(VENV_PYTHON) bench/pictures.py write $(BUILD)/pictures
	@echo "== Pillow" && $(WITH_FRONTEND) $(TIME_PICTURES)
	@echo "== IMAGES=system" && MXAUTOGRAD_LIBRARY=$(abspath $(BUILD)/images/$(SONAME)) $(WITH_FRONTEND) $(TIME_PICTURES)
	@echo "== MXNet" && $(MXNET_PYTHON) $(TIME_PICTURES)
	@echo "== MXNet with ctx=cpu" && $(MXNET_PYTHON) $(TIME_PICTURES) ctx=cpu
