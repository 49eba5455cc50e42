PYTHON ?= $(shell command -v python3.11 || command -v python3)
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint bench-speed bench-binning pins

demo: .venv/runtime-installed
	$(BIN)/reachcurve demo --port $(PORT)

test: .venv/dev-installed
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# CASCADES=file.jsonl[.gz] measures on that file instead of a simulated network.
bench-speed: .venv/runtime-installed
	$(BIN)/python -m benchmarks.speed $(CASCADES)

bench-binning: .venv/runtime-installed
	$(BIN)/python -m benchmarks.binning $(CASCADES)

pins: .venv/dev-installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev --constraints requirements.txt --output-file requirements-dev.txt

.venv/runtime-installed: pyproject.toml requirements.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("reachcurve needs Python 3.11: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(PIP) install --requirement requirements.txt
	$(PIP) install --no-deps --editable .
	touch $@

.venv/dev-installed: .venv/runtime-installed requirements-dev.txt
	$(PIP) install --requirement requirements-dev.txt
	touch $@
