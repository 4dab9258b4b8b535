PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(sort $(shell find app agent core metacog recovery -type f -not -path '*/__pycache__/*'))

.PHONY: demo test lint install browser

demo: browser
	$(BIN)/unstuck demo

test: lint browser fixtures/widgets/node_modules
	$(BIN)/pytest -n 3

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p unstuck
	$(BIN)/lint-imports

fixtures/widgets/node_modules: fixtures/widgets/package-lock.json | install
	PATH="$$PATH:$(CURDIR)/$(BIN)" npm ci --silent --prefix fixtures/widgets
	touch $@

browser: install
	$(BIN)/unstuck doctor --install

# A strict editable install links each file, so it is made again whenever the list of files changes.
install: .venv/.dependencies
	@echo '$(SOURCES)' | cmp -s - .venv/.sources && test -d build || { \
	  $(BIN)/pip install -q --no-deps --no-build-isolation -e . -C editable_mode=strict && \
	  echo '$(SOURCES)' > .venv/.sources; }

.venv/.dependencies: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "unstuck needs Python 3.11 or later: make PYTHON=python3.11")'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --upgrade pip 'setuptools>=77'
	$(BIN)/pip install -q --no-build-isolation -e '.[all,dev]' -C editable_mode=strict
	touch $@
