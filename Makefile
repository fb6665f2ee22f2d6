PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench install

run: install
	$(BIN)/python -m server.simulate $(ARGS)

test: install
	$(BIN)/python -m pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.dragonfly
	$(BIN)/python -m benchmarks.glowworm
	$(BIN)/python -m benchmarks.elm
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.search

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
