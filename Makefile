PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
TORCH = torch==2.13.0

.PHONY: demo test lint check-install bench-setup figures

demo: $(VENV)/.local
	$(BIN)/tooltriage demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Not part of `make test`: it downloads the core's requirements. PYTHON is the interpreter to check.
check-install: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/python tests/install/check.py "$$($(PYTHON) -c 'import sys; print(sys.executable)')"

bench-setup: $(VENV)/.bench

# A peer of the benchmarks, whose requirements conflict with ours.
.venv-uqlm:
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet $(TORCH) uqlm==0.6.7 langchain-openai "pyarrow<22"

figures: $(VENV)/.dev
	$(BIN)/python -m benchmarks.redraw

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra, so that an install is repeated only when the requirements change.
$(VENV)/.local $(VENV)/.dev $(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(TORCH) --editable ".[$(subst .,,$(@F))]"
	@touch $@
