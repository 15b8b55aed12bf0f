PYTHON ?= python3
BIN := .venv/bin

# Two notebooks need other people's runs: a folder with gateway_runs.csv and axi/.
NOTEBOOKS := $(filter-out $(if $(GBENCH_PUBLISHED),,%/whitepaper.ipynb %/axi.ipynb),$(sort $(wildcard notebooks/*.ipynb)))
# Checks and refreshes collect into a scratch folder, never into your results.
SCRATCH = export GBENCH_RESULTS=$$(mktemp -d); trap 'rm -rf "$$GBENCH_RESULTS"' EXIT; set -e;

.PHONY: setup study lab test lint unit notebooks refresh lock

setup: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/uv || ($(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	touch $@

study: setup
	@$(BIN)/gbench run $(ARGS)

# Served from here, so that results/ and params/ are in reach, and .env under View > Show Hidden Files.
lab: setup
	$(BIN)/jupyter lab --allow-root --ContentsManager.allow_hidden=True \
		--LabApp.default_url=/lab/tree/notebooks/01_goldens.ipynb

test: setup
	$(MAKE) --no-print-directory --jobs 3 lint unit notebooks

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: setup
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

notebooks: setup
	$(SCRATCH) $(BIN)/pytest --quiet --nbval -p no:cacheprovider $(NOTEBOOKS)

# Rewrites all committed output. Without GBENCH_PUBLISHED, the published runs come from GitHub.
refresh: setup
	$(SCRATCH) $(BIN)/python tools/refresh.py

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock
