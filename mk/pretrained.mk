# Checks of the ONNX converter and of published models. They are too slow for `make test`, or need the network.
.PHONY: test-onnx
test-onnx: test-environment ## Run ONNX's own node tests through the converter
	$(VENV_PYTHON) -m pytest -q tests/convert/node_cases.py $(PYTEST_FLAGS)

.PHONY: test-pretrained
test-pretrained: ## Download MiniLM and ResNet-18, and compare them with ONNX Runtime and PyTorch
test-pretrained: test-environment perl csharp $(PEERS_PYTHON) $(RUNTIMES_PYTHON)
	@$(call require,huggingface_hub safetensors)
	@$(PERL_ENV) PEERS_PYTHON=$(abspath $(PEERS_PYTHON)) RUNTIMES_PYTHON=$(abspath $(RUNTIMES_PYTHON)) \
		CSHARP_EMBED="env $(call run_csharp,Tests) --embed"; $(PERL_REQUIRE) --install $(PLATYPUS) && \
		$(RUN_PYTHON) -m pytest -q tests/convert/published_models.py $(PYTEST_FLAGS)
