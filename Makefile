PYTHON ?= python3
BIN := .venv/bin
# Pinned for the tests alone, so that they do not follow each new release of several gigabytes.
TEST_PINS ?= torch==2.13.0

# The tests start the command some two hundred times, which is slow without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE
# The same goes for Playwright's driver, which is a Node program.
test: export NODE_COMPILE_CACHE := $(CURDIR)/.venv/node-cache

.PHONY: demo quick test unit lint downloads install install-services browser services

demo: browser
	$(BIN)/unstuck demo

# Everything that needs no browser and no server.
quick: .venv/.tools
	@$(MAKE) --no-print-directory -j2 lint unit

# More workers than cores, since a test in a browser spends much of its time waiting.
test: install
	@$(MAKE) --no-print-directory -j2 .venv/.tools browser .venv-browser-use
	@$(MAKE) --no-print-directory -j2 lint downloads
	$(BIN)/pytest -n 4 --maxschedchunk 1 --durations 20

unit: .venv/.tools
	$(BIN)/pytest -q tests/unit

# One at a time, since two of them may need apt.
downloads:
	@MAKEFLAGS= $(MAKE) --no-print-directory browser fixtures/widgets/node_modules fixtures/gallery/node_modules/bundles .venv-browser-use .venv-oldest install-services

services: install-services
	$(BIN)/python -m fixtures.services

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p unstuck
	$(BIN)/lint-imports

# Not by the `unstuck` script, which pip may be replacing at the same time.
browser: install
	$(BIN)/python -m unstuck doctor --install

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

fixtures/widgets/node_modules: fixtures/widgets/package-lock.json fixtures/widgets/mui-grid.mjs | .venv/.tools
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm ci --silent --prefix fixtures/widgets
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm run build --silent --prefix fixtures/widgets
	touch $@

fixtures/gallery/node_modules/.installed: fixtures/gallery/package-lock.json | .venv/.tools
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm ci --silent --prefix fixtures/gallery
	touch $@

fixtures/gallery/node_modules/bundles: fixtures/gallery/node_modules/.installed $(wildcard fixtures/gallery/*js* fixtures/gallery/kits/*)
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm run build --silent --prefix fixtures/gallery
	touch $@

# browser-use pins its own dependencies, so its hook is tested in an environment of its own.
.venv-browser-use: | .venv/.dependencies
	$(PYTHON) -m venv --without-pip $@
	$(BIN)/pip --python $@/bin/python install -q --no-compile 'browser-use~=0.13.14' || { rm -r $@; false; }

# The oldest libraries that pyproject.toml allows. Their tests put this folder first on the path.
.venv-oldest: pyproject.toml | .venv/.dependencies
	rm -rf $@
	$(BIN)/pip install -q --no-compile --no-warn-conflicts --target $@ $$($(BIN)/python -m fixtures.oldest)

# PostgreSQL, PgBouncer, Temporal and the headless shell. The tests that need a server that cannot be installed are skipped, or fail with CI=true.
install-services: .venv/.tools
	$(BIN)/python -m fixtures.services install
