PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench bench-search bench-privacy install

run: install
	$(BIN)/python -m server.simulate $(ARGS)

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/pfl/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-search: install
	$(BIN)/python -m benchmarks.search_quality $(ARGS)

bench-privacy: install .venv/diffprivlib/installed
	$(BIN)/python -m benchmarks.privacy $(ARGS)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# pfl-research needs older libraries than ours, and Python 3.12 at most.
.venv/pfl/installed:
	$(PYTHON) -m venv .venv/pfl
	.venv/pfl/bin/pip install --quiet pfl==0.6.0 torch==2.13.0
	touch $@

# diffprivlib needs an older scikit-learn.
.venv/diffprivlib/installed:
	$(PYTHON) -m venv .venv/diffprivlib
	.venv/diffprivlib/bin/pip install --quiet diffprivlib==0.6.6 scikit-learn==1.6.1
	touch $@
