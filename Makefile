PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
DATA ?= $(TAGMILL_DATA)
NEEDS_DATA = $(if $(DATA),,$(error Set TAGMILL_DATA to the folder of corpora: see docs/development.md))

.PHONY: demo test test-full lint bench bench-reading bench-pretraining tagger clean

demo: .venv/.demo
	@$(BIN)/python docs/demo.py build/demo

test: lint
	$(BIN)/pytest -m "not slow"

test-full: lint
	$(BIN)/pytest

# mypy and import-linter cannot follow setup.py's mapping, so they read a tree of links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/tree && mkdir -p build/tree/tagmill
	@cd build/tree/tagmill && ln -s ../../../api/*.py ../../../api/py.typed \
		../../../model ../../../pretrain ../../../pipelines ../../../jobs .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

bench: .venv/.bench
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/annotate.py $(DATA)/pretrain-text/wikipedia-en2021-00.jsonl.xz

bench-reading: .venv/.bench
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/reading.py $(DATA)
	$(BIN)/python benchmarks/fuzz_growth.py

bench-pretraining: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/pretraining.py $(DATA)

tagger: .venv/.demo
	$(NEEDS_DATA)
	test -f build/vectors/skipgram.txt || $(BIN)/python recipes/skipgram.py $(DATA) build/vectors/skipgram.txt
	$(BIN)/tagmill train recipes/tagger.toml --data $(DATA) --output model/bundled/tagger

clean:
	rm -rf build/tree build/demo
	find api jobs model pipelines pretrain -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.py constraints.txt | $(BIN)/python
	@echo "Installing tagmill into .venv/ (a few minutes, once)"
	$(PIP) -c constraints.txt -e '.[spark,beam]' duckdb
	@touch $@

.venv/.dev: setup.py constraints.txt requirements-dev.txt | $(BIN)/python
	$(PIP) -r requirements-dev.txt
	@touch .venv/.demo $@

.venv/.bench: benchmarks/requirements.txt .venv/.demo
	$(PIP) -c constraints.txt -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/install_spacy_model.py
	@touch $@
