# Needs only Python 3.11 or newer, and make.
PYTHON ?= python3
BIN := .venv/bin
TF_BIN := .venv-tf/bin

# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-long test-tf test-install lint reference bench pins

run: .venv/installed
	$(BIN)/workbench $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not long" $(ARGS)

test-long: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m long $(ARGS)

# Against real TensorFlow, in an environment of its own: the other tests show that none is needed.
test-tf: .venv/installed-dev .venv-tf/installed
	$(TF_BIN)/pytest tests/with_tf $(ARGS)

# The installed package again, from a git URL and on the newest Python that it supports.
OTHER_PYTHON ?= python3.13
test-install: .venv/installed-dev
	OTHER_PYTHON=$(OTHER_PYTHON) $(BIN)/pytest tests/ui/test_installation.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed-dev
	$(BIN)/python scripts/reference.py

bench: .venv/installed-dev .venv-tf/installed
	$(BIN)/python -m benchmarks $(ARGS)

pins: .venv/installed
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate --extra dev -c requirements.txt pyproject.toml -o requirements-dev.txt

# uv installs the pinned set several times faster than pip does.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --compile-bytecode -p $(BIN)/python -r requirements.txt -e .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/uv pip install -q --compile-bytecode -p $(BIN)/python -r requirements-dev.txt
	@# Only its reader of .bin files is used, which needs none of its dependencies.
	$(BIN)/uv pip install -q --compile-bytecode -p $(BIN)/python --no-deps megatron-core==0.16.1
	touch $@

.venv-tf/installed: requirements-dev.txt pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv .venv-tf
	$(BIN)/uv pip install -q --compile-bytecode -p $(TF_BIN)/python -c requirements-dev.txt -e ".[tf]" pytest hypothesis playwright
	touch $@
