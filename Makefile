PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# cyvlfeat compiles against VLFeat: on Debian, apt-get install libvlfeat-dev first.
.venv/installed-bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/pip install --quiet --no-build-isolation cyvlfeat
	touch $@

demo: .venv/installed
	$(BIN)/sceneparts demo -o demo-output

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

bench: .venv/installed-bench
	$(BIN)/python benchmarks/run.py $(ARGS)
