PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
DATA ?= $(TAGMILL_DATA)
SIDE_BY_SIDE := --numprocesses 2 --dist loadfile
VECTORS := build/vectors
WIKIPEDIA = "$(DATA)/pretrain-text/wikipedia*"
NEEDS_DATA = $(if $(DATA),,$(error Set TAGMILL_DATA to the folder of corpora: see docs/development.md))

# Python compiles and keeps the modules that tests import. That is a minute faster than pip compiling them all.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-full lint kernels site bench bench-terms bench-nights bench-reading bench-values bench-pretraining bench-cluster bench-gpu bench-links bench-own-tasks knowledge-base link-weights reproduce clean

demo: .venv/.demo
	@$(BIN)/python docs/demo.py build/demo

test: lint kernels
	$(BIN)/pytest $(SIDE_BY_SIDE) -m "not slow"

test-full: lint kernels site .venv/.gcp .venv/.spark
	$(BIN)/pytest $(SIDE_BY_SIDE)

# Installing compiles them too. This does nothing unless model/ has changed since.
kernels: .venv/.demo
	$(BIN)/python scripts/precompile.py

# mypy and import-linter cannot follow setup.py's mapping, so they read a tree of links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/tree && mkdir -p build/tree/tagmill
	@cd build/tree/tagmill && ln -s ../../../api/*.py ../../../api/py.typed \
		../../../model ../../../pretrain ../../../pipelines ../../../jobs .
	$(BIN)/mypy
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

site: .venv/.site
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html

bench: .venv/.bench
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/annotate.py $(DATA) docs/trade-off.png

bench-terms: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/terms.py $(DATA)

bench-nights: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/nights.py $(DATA)

bench-reading: .venv/.bench
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/reading.py $(DATA)
	$(BIN)/python benchmarks/sentences.py $(DATA)
	$(BIN)/python benchmarks/language.py $(DATA)
	$(BIN)/python benchmarks/web.py $(DATA)
	$(BIN)/python benchmarks/fuzz_growth.py

bench-values: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/values.py $(DATA)

bench-pretraining: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/pretraining.py $(DATA)

bench-links: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/links.py $(DATA)

bench-own-tasks: .venv/.bench
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/own_tasks.py $(DATA)

bench-cluster: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python benchmarks/cluster.py $(DATA)

bench-gpu: .venv/.demo
	$(BIN)/python benchmarks/gpu.py $(DATA)

include scripts/teacher/network.mk

knowledge-base: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python scripts/links/prune.py $(DATA)/linking/anchor-title-counts.tsv.xz build/links/names.tsv
	$(BIN)/tagmill build-kb build/links/names.tsv --link-counts --output build/links/base
	cp build/links/base/knowledge.bin model/bundled/links/

link-weights: .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python scripts/links/gold.py $(DATA) build/links
	$(BIN)/python scripts/links/fit.py build/links/aida-train.jsonl build/links/aida-testa.jsonl

reproduce: $(VECTORS)/lm2/vectors.txt $(VECTORS)/spacy-300.txt
	$(NEEDS_DATA)
	$(BIN)/python scripts/reproduction/reproduce.py $(DATA)

$(VECTORS)/news.jsonl: | .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/python scripts/held_out.py $(DATA) $@

$(VECTORS)/lm1/vectors.txt: | .venv/.demo
	$(NEEDS_DATA)
	$(BIN)/tagmill pretrain-lm $(WIKIPEDIA) --output $(@D) --epochs 12 --workers 1

$(VECTORS)/lm2/vectors.txt: $(VECTORS)/lm1/vectors.txt $(VECTORS)/news.jsonl
	$(BIN)/tagmill pretrain-lm $(WIKIPEDIA) $(VECTORS)/news.jsonl --init $(<D) --output $(@D) --epochs 6 --workers 1

$(VECTORS)/spacy-300.txt: | .venv/.large
	$(NEEDS_DATA)
	$(BIN)/python scripts/spacy_vectors.py $(DATA) $(@D)

clean:
	rm -rf build/tree build/demo build/site model/precompiled

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.py constraints.txt | $(BIN)/python
	@echo "Installing tagmill into .venv/ (a few minutes, once)"
	$(PIP) -c constraints.txt -e '.[spark,beam]' duckdb-cli
	@touch $@

.venv/.dev: setup.py constraints.txt requirements-dev.txt | $(BIN)/python
	$(PIP) --no-compile -r requirements-dev.txt
	@touch .venv/.demo $@

.venv/.bench: benchmarks/requirements.txt .venv/.demo
	$(PIP) -c constraints.txt -r benchmarks/requirements.txt -e '.[distil]'
	$(BIN)/python benchmarks/install_spacy_model.py en_core_web_sm
	@touch $@

.venv/.site: docs/requirements.txt | $(BIN)/python
	$(PIP) -r docs/requirements.txt
	@touch $@

.venv/.large: .venv/.bench
	$(BIN)/python benchmarks/install_spacy_model.py en_core_web_lg
	@touch $@

.venv/.gcp: .venv/.dev
	$(PIP) -c constraints.txt -e '.[gcp]'
	@touch $@

# Each of these is a package named pyspark, so each has a folder of its own, which tests/spark.py names.
.venv/.spark: .venv/.dev
	rm -rf .venv/spark-3.5 .venv/spark-client
	$(PIP) --no-compile --target .venv/spark-3.5 'pyspark==3.5.*'
	$(PIP) --no-compile --no-deps --target .venv/spark-client \
		"pyspark-client==$$($(BIN)/python -c 'import pyspark; print(pyspark.__version__)')"
	@touch $@
