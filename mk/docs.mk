# The manual: its generated pages, for which a test fails when one is out of date, and the test of its commands.

# $(call generate_page,TOOL,PAGE): a tool that fails leaves the old page as it was.
generate_page = @$(RUN_PYTHON) tools/$(1).py > $(BUILD)/$(2).md && mv $(BUILD)/$(2).md docs

.PHONY: docs compatibility-lists test-commands
docs: python compatibility-lists ## Regenerate the pages that come from the library's tables
	$(call generate_page,operator_reference,operators)
	$(call generate_page,layer_reference,layer-reference)

compatibility-lists: python
	$(call generate_page,compatibility_lists,supported-names)

# Apart from `test`, because it needs a package index on every run.
test-long: test-commands
test-commands: test-environment ## Run the manual's shell commands in a new virtual environment
	$(VENV_PYTHON) -m pytest -q tests/project/check_commands.py $(PYTEST_FLAGS)
