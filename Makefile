PYTHON ?= $(shell command -v python3.11 || command -v python3)
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test test-system lint image-check chaos bench-ablation bench-accuracy bench-speed bench-backtest bench-rounds bench-binning bench-forecasts bench-shops bench-timelines bench-paper pins reference

demo: .venv/runtime-installed
	$(BIN)/reachcurve demo --port $(PORT)

test: .venv/dev-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/system --ignore tests/client

# In the order of the files, so that those of the page share one browser and one trained server in each process.
test-system: .venv/dev-installed .venv/generators/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder tests/system tests/client

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ENGINE=docker or ENGINE=buildah. Without it, Docker is used if its engine answers.
image-check: .venv/dev-installed
	$(BIN)/python -m tests.image_check $(if $(ENGINE),--engine $(ENGINE))

# REPEATS=n strikes with each fault n times. QUICK=1 does so once, and leaves out the default lease.
chaos: .venv/dev-installed
	$(BIN)/python -m benchmarks.chaos $(if $(REPEATS),--repeats $(REPEATS)) $(if $(QUICK),--quick)

# DRAWS=n draws of each simulated world. CASES="folder ..." adds cases from outside.
bench-accuracy: .venv/dev-installed
	$(BIN)/python -m benchmarks.accuracy $(CASES) $(if $(DRAWS),--draws $(DRAWS))

# CASES="folder ..." adds real cases from outside. ONLY=text picks the parts whose names hold it.
bench-ablation: .venv/dev-installed
	$(BIN)/python -m benchmarks.ablation $(CASES) $(if $(ONLY),--only "$(ONLY)")

# ONLY="fit plans" picks parts. CASCADES=file.jsonl[.gz] fits on that file instead of a simulated network.
bench-speed: .venv/bench-installed
	$(BIN)/python -m benchmarks.speed $(ONLY) $(if $(CASCADES),--cascades "$(CASCADES)")

# DATA="path ..." is dated data from outside; benchmarks/backtest.py says which kinds. CUTS=n cuts.
bench-backtest: .venv/bench-installed
	$(BIN)/python -m benchmarks.backtest $(DATA) $(if $(CUTS),--cuts $(CUTS))

# DRAWS=n draws of each simulated world. FILES="file ..." adds cascades from outside.
bench-forecasts: .venv/dev-installed
	$(BIN)/python -m benchmarks.forecasts $(FILES) $(if $(DRAWS),--draws $(DRAWS))

# DATA="path ..." adds real cascades from outside. DRAWS=n draws of each, which take about two CPU minutes a draw.
bench-rounds: .venv/dev-installed
	$(BIN)/python -m benchmarks.rounds $(DATA) $(if $(DRAWS),--draws $(DRAWS))

bench-binning: .venv/dev-installed
	$(BIN)/python -m benchmarks.binning $(if $(CASCADES),--cascades "$(CASCADES)")

# DRAWS=n draws of each shop. SHOPS="shop-power ..." picks shops. MEASURE=value fits revenue. ADSTOCK=delayed for the rival.
bench-shops: .venv/dev-installed .venv/mmm/installed
	$(BIN)/python -m benchmarks.shops .venv/mmm/bin/python $(if $(DRAWS),--draws $(DRAWS)) \
		$(if $(SHOPS),--shops $(SHOPS)) $(if $(MEASURE),--measure $(MEASURE)) $(if $(ADSTOCK),--adstock $(ADSTOCK))

# DRAWS=n simulated businesses of each kind. CASES="file ..." adds cases of your own. The rival's samples are cached.
bench-timelines: .venv/dev-installed .venv/mmm/installed
	$(BIN)/python -m benchmarks.timelines .venv/mmm/bin/python $(CASES) $(if $(DRAWS),--draws $(DRAWS))

# QUICK=1 runs a small version. DRAWS=n draws of each world. REAL=file adds real cascades in the forest format.
bench-paper: .venv/dev-installed
	$(BIN)/python -m benchmarks.paper $(if $(QUICK),--quick) $(if $(DRAWS),--draws $(DRAWS)) $(if $(REAL),--real "$(REAL)")

reference: .venv/dev-installed
	$(BIN)/python docs/reference/write.py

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

.venv/bench-installed: .venv/dev-installed
	$(PIP) install --constraint requirements.txt --editable '.[bench]'
	touch $@

# The generators of clients have their own environment too. Without npm, the test of TypeScript skips.
.venv/generators/installed: tests/system/generators/requirements.txt tests/system/generators/package.json | .venv/dev-installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --requirement $<
	cp tests/system/generators/package.json $(@D)
	if command -v npm >/dev/null; then npm install --silent --ignore-scripts --prefix $(@D); fi
	touch $@

# PyMC-Marketing has an environment of its own, so that its pins never meet ours.
.venv/mmm/installed: benchmarks/shops/requirements.txt | .venv/dev-installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/mmm
	$(BIN)/uv pip install --quiet --python .venv/mmm/bin/python --requirement $<
	touch $@
