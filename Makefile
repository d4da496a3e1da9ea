PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint format wheel

demo: .venv/.product
	$(BIN)/python -m benchmarks.demo

test: .venv/.tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.tools
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

wheel: .venv/.tools
	rm -rf dist
	$(BIN)/python -m build --wheel

.venv/.product: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	@touch $@
