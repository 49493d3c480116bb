# Each target sets up what it needs in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
# Without cached bytecode, every process of the tests would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

# The newest Python for which every dependency of the core has a wheel.
NEWEST_PYTHON ?= 3.14
OLDEST_PYTHON ?= 3.11

.PHONY: demo test test-firefox plain-install lint format bench-setup lock

demo: .venv/has-core
	$(BIN)/earmark demo

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-firefox: .venv/has-test
	BROWSERS=firefox $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -k firefox

# The core without the lock, as users install it: at the newest versions, and at the lowest allowed.
plain-install:
	scripts/plain_install.sh $(NEWEST_PYTHON) highest
	scripts/plain_install.sh $(OLDEST_PYTHON) lowest-direct

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/has-test
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench-setup: .venv/has-bench

# Pins what is installed now. To move a pin, upgrade that package in .venv first.
lock: .venv/has-bench
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > requirements.lock

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("earmark needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/has-%: .venv/has-core
	$(INSTALL) --no-compile --editable '.[$*]'
	touch $@
