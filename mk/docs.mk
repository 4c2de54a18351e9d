# The generated pages. A test fails when one is out of date.
.PHONY: docs test-commands
docs: python ## Regenerate the pages that come from the library's tables
	@$(RUN_PYTHON) tools/operator_reference.py > $(BUILD)/operators.md && mv $(BUILD)/operators.md docs
	@$(RUN_PYTHON) tools/layer_reference.py > $(BUILD)/layer-reference.md && mv $(BUILD)/layer-reference.md docs

# Apart from `test`, because it needs a package index on every run.
test-long: test-commands
test-commands: test-environment ## Run the manual's shell commands in a new virtual environment
	$(VENV_PYTHON) -m pytest -q tests/project/check_commands.py $(PYTEST_FLAGS)
