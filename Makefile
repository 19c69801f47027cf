PYTHON ?= python3
BIN := .venv/bin

.PHONY: install horovod demo test lint

install: .venv/installed
horovod: install .venv/horovod-installed

demo: install
	$(BIN)/roadwright demo

test: SETUP_OPTIONS = --s3
test: horovod .venv/tools-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/packages-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# All that follows the packages is independent, so `make --jobs` may overlap it.
.venv/packages-installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	scripts/install-java
	touch $@

.venv/installed: .venv/packages-installed
	$(BIN)/roadwright setup $(SETUP_OPTIONS)
	touch $@

.venv/horovod-installed: .venv/packages-installed
	scripts/install-horovod
	touch $@

.venv/tools-installed: .venv/packages-installed scripts/install-test-tools
	scripts/install-test-tools
	touch $@
