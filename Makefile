PYTHON ?= python3
BIN := .venv/bin
# Pinned for the tests alone, so that they do not follow each new release of several gigabytes.
TEST_PINS ?= torch==2.13.0

# The tests start the command some two hundred times, which is slow without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test downloads lint install browser services

demo: browser
	$(BIN)/unstuck demo

test: install .venv/.tools
	@$(MAKE) --no-print-directory -j2 lint downloads
	$(BIN)/pytest -n 4 --maxschedchunk 1

# One at a time, since two of them may need apt.
downloads:
	@MAKEFLAGS= $(MAKE) --no-print-directory browser fixtures/widgets/node_modules .venv-browser-use .services

services: install .venv/.tools .services
	$(BIN)/python -m fixtures.services

lint: install .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p unstuck
	$(BIN)/lint-imports

browser: install
	$(BIN)/unstuck doctor --install

install: .venv/.dependencies

.venv/.dependencies: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "unstuck needs Python 3.11 or later: make PYTHON=python3.11")'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --upgrade pip 'setuptools>=77'
	PYTHONWARNINGS=ignore $(BIN)/pip install -q --no-build-isolation -e '.[vision]'
	touch $@

.venv/.tools: .venv/.dependencies
	PYTHONWARNINGS=ignore $(BIN)/pip install -q --no-compile --no-build-isolation $(TEST_PINS) -e '.[all,dev]'
	touch $@

fixtures/widgets/node_modules: fixtures/widgets/package-lock.json | .venv/.tools
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm ci --silent --prefix fixtures/widgets
	touch $@

# browser-use pins its own dependencies, so its hook is tested in an environment of its own.
.venv-browser-use: | .venv/.dependencies
	$(PYTHON) -m venv --without-pip $@
	$(BIN)/pip --python $@/bin/python install -q --no-compile 'browser-use~=0.13.14' || { rm -r $@; false; }

# Temporal comes from conda-forge. PostgreSQL is Debian's where that is here or can be had, and otherwise conda-forge's.
.services:
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || ! test "$$(id -u)" = 0 || ! command -v apt-get >/dev/null || \
	  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql >/dev/null; }
	@command -v micromamba >/dev/null || { echo 'The tests need micromamba, to install Temporal from conda-forge.'; false; }
	micromamba create -q -y -p "$(CURDIR)/$@" -c conda-forge temporalio-cli $$(ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || echo postgresql)
