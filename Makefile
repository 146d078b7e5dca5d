PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint tests/constraints.txt
# Tests are handed out two at a time, so that no process is left at the end with a queue of long ones.
PYTEST := $(BIN)/pytest --numprocesses auto --maxschedchunk 2 --ignore tests/cluster
AGENTS := tests/agents/node_modules/.installed
MORE := tests/agents/more
HUSKY := tests/hooks/node_modules/.installed
KUBERNETES := tests/cluster/.programs
PEERS := benchmarks/peers
KILLS ?= 1000
LANDINGS ?= 2000
SEED ?= 0
REPEATS ?= 3

.PHONY: demo test test-all test-cluster agents lint wheel crashes landings bench

demo: .venv/.runtime
	@$(BIN)/outlast demo

# tests/conftest.py says which tests are slow.
test: .venv/.dev $(if $(shell command -v npm),$(AGENTS))
	$(PYTEST) -m "not slow" $(ARGS)

test-all: .venv/.dev agents
	$(PYTEST) $(ARGS)

# In one process, which starts one control plane for all of them.
ifeq ($(shell command -v micromamba)$(wildcard $(KUBERNETES)/.installed)$(CI),)
test-cluster:
	@echo "Skipped: the Kubernetes tests need micromamba, to install etcd and Kubernetes from conda-forge."
else
test-cluster: .venv/.dev $(KUBERNETES)/.installed
	$(BIN)/pytest tests/cluster $(ARGS)
endif

agents: $(AGENTS) $(HUSKY) $(MORE)/node_modules/.installed $(MORE)/.venv/.installed

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

# The demo from a wheel, outside the checkout, shows that the wheel holds all that it needs.
wheel: .venv/.dev
	rm -rf build dist
	$(BIN)/python -m build --quiet --wheel
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(PYTHON) -m venv "$$away/venv"; \
	"$$away/venv/bin/pip" install --quiet --disable-pip-version-check dist/*.whl; \
	cd "$$away"; venv/bin/outlast demo --headless; \
	venv/bin/python -c "import outlast.ui.tui.app"

crashes: .venv/.dev
	OUTLAST_REPEATS=$(REPEATS) $(PYTEST) tests/crash tests/trackers -k "crash or exactly_one or through_kills" $(ARGS)
	$(BIN)/python -m tests.crash.harness $(KILLS) $(SEED)

landings: .venv/.dev
	$(BIN)/python -m tests.landings.harness $(LANDINGS) $(SEED)

bench: .venv/.dev $(PEERS)/.venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Outlast needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.runtime: pyproject.toml tests/constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.dev: pyproject.toml tests/constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.runtime

$(KUBERNETES)/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge \
		etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34
	@touch $@

%/node_modules/.installed: %/package.json
	cd $* && npm install --no-package-lock --no-audit --no-fund
	@touch $@

# The file names every package, so nothing is resolved. aider needs Python 3.12 or older.
%/.venv/.installed: %/constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps --requirement $<
	@touch $@
