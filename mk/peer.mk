# Comparisons with real MXNet. It needs old versions of NumPy and SciPy, so it gets an environment of its own.
$(BUILD)/peers/mxnet/bin/python:
	$(PYTHON) -m venv $(BUILD)/peers/mxnet
	$@ -m pip install --quiet mxnet==1.9.1 numpy==1.23.5 scipy==1.10.1 || { rm -r $(BUILD)/peers/mxnet; false; }

.PHONY: test-peer
test-peer: test-environment $(MXNET_PYTHON) $(PEERS_PYTHON) ## Compare with MXNet 1.9.1 and PyTorch, which it installs
	MXNET_PYTHON=$(abspath $(MXNET_PYTHON)) PEERS_PYTHON=$(abspath $(PEERS_PYTHON)) \
		$(VENV_PYTHON) -m pytest -q tests/peer/compare_*.py $(PYTEST_FLAGS)

.PHONY: test-upstream
test-upstream: python $(MXNET_PYTHON) ## Run MXNet's own tests, from the checkout of 1.9.1 in MXNET_SOURCE (UPSTREAM_FILES)
	@$(MXNET_PYTHON) bindings/python/tools/require.py pytest cffi pillow
	$(MXNET_PYTHON) tests/upstream/run.py --jobs $(JOBS) "$(MXNET_SOURCE)" $(UPSTREAM_FILES)
