PYTHON ?= python3
BIN := .venv/bin
# Each process has one core, and spare threads would spin on the other's.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile
# Unpinned, pip would take the newest PyTorch. On Linux, point TORCH at a CPU build to save gigabytes.
TORCH ?= torch==2.13.0

.PHONY: demo quick test lint lint-js

demo: .venv/.serve
	$(BIN)/cinenode demo

quick: .venv/.test
	$(PYTEST) -m "not slow" $(ARGS)

# In their own order the short files come last, so that both processes end together.
test: .venv/.test
	$(PYTEST) --no-loadscope-reorder $(ARGS)

lint: .venv/.test build/stubs/tensorrt.pyi lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: node_modules/.installed
	node_modules/.bin/tsc
	node_modules/.bin/biome ci --error-on-warnings

# Both tools are pinned, and so are their own parts. A lock file would only add the name of a registry.
node_modules/.installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable ".[test,lint]"
	touch $@ .venv/.serve

build/stubs/tensorrt.pyi: .ci/tensorrt-stubs | .venv/.test
	.ci/tensorrt-stubs
