PYTHON ?= python3
BIN := .venv/bin
# Unpinned, pip would take the newest PyTorch. On Linux, point TORCH at a CPU build to save gigabytes.
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: .venv/.serve
	$(BIN)/cinenode demo

test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.test build/stubs/tensorrt.pyi
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
