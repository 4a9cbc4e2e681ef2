PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

PIP := -m pip install --quiet

.PHONY: setup demo test test-hosts lint bench

setup: .venv/installed

.venv/installed: setup.cfg pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/thrombus demo -o demo

# Two workers of one thread each, since much of the time goes on work that one thread does alone.
test: setup
	OMP_NUM_THREADS=1 ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=1 \
		$(BIN)/python -m pytest -m "not hosts" --numprocesses 2 --dist worksteal

# MONAI Label and MONAI Deploy each need an older Python. PYENV_VERSION finds it where pyenv is used.
.venv-label/installed: setup.cfg tools/thrombus/hosts/label/requirements.txt
	PYENV_VERSION=3.12 python3.12 -m venv .venv-label
	.venv-label/bin/python $(PIP) --editable .
	.venv-label/bin/python $(PIP) --no-warn-conflicts -r tools/thrombus/hosts/label/requirements.txt
	.venv-label/bin/python $(PIP) --no-deps monailabel==0.8.5 pydicom-seg==0.4.1
	touch $@

.venv-deploy/installed: setup.cfg tools/thrombus/hosts/deploy/requirements.txt
	PYENV_VERSION=3.13 python3.13 -m venv .venv-deploy
	.venv-deploy/bin/python $(PIP) --editable . -r tools/thrombus/hosts/deploy/requirements.txt
	touch $@

test-hosts: setup .venv-label/installed .venv-deploy/installed
	$(BIN)/python -m pytest -m hosts

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy tools/thrombus tools/benchmarks bundles

bench: setup
	$(BIN)/python -u tools/benchmarks/speed.py $(PARTS)
