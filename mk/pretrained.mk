# Checks of the ONNX converter and of published models. They are too slow for `make test`, or need the network.
.PHONY: test-onnx
test-onnx: test-environment ## Run ONNX's own node tests through the converter
	$(VENV_PYTHON) -m pytest -q tests/convert/node_cases.py $(PYTEST_FLAGS)
