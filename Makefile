# `make` analyses data/ and builds the articles and fieldbooks. `make test` runs the tests.
PYTHON ?= python3
QUARTO_VERSION = 1.9.38

BIN := .venv/bin
SYSTEM_QUARTO := $(shell PATH="$$(echo "$$PATH" | sed 's|[^:]*\.venv/bin:||g')" command -v quarto)
CONDA := $(firstword $(shell command -v micromamba mamba conda))
QUARTO := $(if $(SYSTEM_QUARTO),,$(BIN)/quarto)
STUDIES := $(notdir $(wildcard data/*))
SOURCES := pyproject.toml constraints.txt CMakeLists.txt $(wildcard cpp/*.?pp analyses/*.toml)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all test lint bench installs clean

all: .venv/installed $(QUARTO)
	$(BIN)/tacstats analyze data
	$(BIN)/tacstats verify data
	quarto render reports
	for study in $(STUDIES); do \
	  $(BIN)/tacstats replay data/$$study --out reports/_site/$$study-fieldbook.html || exit; \
	done
	@echo "Open reports/_site/index.html"

test: .venv/installed-dev $(QUARTO)
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev $(QUARTO)
	$(BIN)/pip install --quiet --constraint constraints.txt mabwiser
	$(BIN)/python -m compileall -q tacstats
	$(BIN)/python tests/benchmarks/run.py $(BENCH)

installs: .venv/installed-dev $(QUARTO)
	.ci/installs $(or $(PYTHONS),$(PYTHON))

clean:
	rm -rf build dist data/*/results reports/_site reports/_generated

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q tacstats
	touch $@

.venv/installed-dev: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dask,dev]'
	$(BIN)/python -m compileall -q tacstats
	touch .venv/installed $@

$(BIN)/quarto: | $(BIN)/python
ifneq ($(CONDA),)
	"$(CONDA)" create --yes --quiet --prefix "$$PWD/.quarto-env" --override-channels \
	  --channel conda-forge quarto=$(QUARTO_VERSION)
	cp .ci/conda-quarto $@
else
	$(BIN)/pip install --quiet 'quarto-cli>=1.8'
endif
