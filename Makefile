PYTHON ?= python3
LAB ?= build/lab
BIN := .venv/bin

.PHONY: demo test lint bench lab models measure-detector sample

demo: .venv/installed
	$(BIN)/netwatch analyze samples/office.pcap

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# make bench CAPTURE="a.pcap b.pcap"
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(CAPTURE)

# The lab needs root and the Debian packages in training/lab/packages.txt. What it has recorded is kept.
lab: .venv/installed-dev
	for seed in 0 1 2; do $(BIN)/python -m training.lab $(LAB)/$$seed --seed $$seed || exit; done

models: lab
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m training.health
	$(BIN)/python -m training.detector "$(NETWATCH_DATA)" $(LAB)

measure-detector: lab
	$(BIN)/python -m training.detector "$(NETWATCH_DATA)" $(LAB) --measure

sample: .venv/installed-dev
	$(BIN)/python -m training.sample
	$(BIN)/python -m training.measurements

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q netwatch
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q netwatch
	touch .venv/installed $@
