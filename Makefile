PYTHON ?= python3
BIN := .venv/bin

.PHONY: install horovod demo test lint

install: .venv/installed
horovod: .venv/horovod-installed

demo: install
	$(BIN)/roadwright demo

test: horovod .venv/tools-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	scripts/install-java
	$(BIN)/roadwright setup
	touch $@

.venv/horovod-installed: .venv/installed
	scripts/install-horovod
	touch $@

.venv/tools-installed: .venv/installed scripts/install-test-tools
	scripts/install-test-tools
	$(BIN)/roadwright setup --s3
	touch $@
