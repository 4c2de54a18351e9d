# MXNet's own Python frontend, for tests/frontend/test_compat.py. Its pins would downgrade NumPy, so it goes in a folder
# of its own, without its dependencies.
FRONTEND := build/frontend

.PHONY: frontend
test-python: frontend
frontend: test-environment
	@$(call require,requests setuptools)
	@test -d $(FRONTEND)/mxnet || { echo "  PIP mxnet" && test "$$(uname -m)" = x86_64 && \
		$(VENV_PYTHON) -m pip --disable-pip-version-check install --quiet --no-deps --target $(FRONTEND) mxnet==1.9.1; } || \
		echo "WARNING: MXNet 1.9.1 is not available here, so the tests of its frontend will be skipped"
