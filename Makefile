PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
CORES ?= all
BIN := .venv/bin
# A copied .venv still runs the original checkout's code, so the stamp is specific to this path.
INSTALL_STAMP := .venv/installed-$(firstword $(shell pwd -P | cksum))

.PHONY: all install test lint benchmark pins schema

all: install
	$(BIN)/snakemake --cores $(CORES)

install: $(INSTALL_STAMP)

$(INSTALL_STAMP): .python-version requirements.txt pyproject.toml
	@if $(PYTHON) -c '' 2>/dev/null; then $(PYTHON) -m venv --clear .venv; \
	elif command -v uv >/dev/null; then uv venv --quiet --clear --seed --python $(PYTHON_VERSION) .venv; \
	else echo "$(PYTHON) was not found: install Python $(PYTHON_VERSION), or uv, which fetches it." >&2; exit 1; fi
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

# The tests include the quick pipeline, end to end.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: install
	$(BIN)/python -m benchmarks

# Run after a change to the dependencies in pyproject.toml. Requires uv.
pins:
	uv pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) --all-extras \
		--no-annotate --no-header pyproject.toml -o requirements.txt

# Run after a change to a config model.
schema: install
	$(BIN)/python -m poisonlab.pipeline.schema > config/schema.json
