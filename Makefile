PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/playhead demo

test: .venv/installed-dev tests/node_modules/.installed .venv/kafka-fetched
	$(BIN)/python -m pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m tools.check_package

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

$(BIN)/uv:
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml tools/system-packages.sh | $(BIN)/uv
	bash tools/system-packages.sh
	$(INSTALL) ".[dev]"
	touch .venv/installed $@

# Without Node.js, the tests that need Microsoft's KQL parser or storage emulator are skipped.
tests/node_modules/.installed: tests/package.json | .venv/installed-dev
	if command -v npm >/dev/null; then npm install --prefix tests --no-package-lock --ignore-scripts --no-audit --no-fund --silent && touch $@; fi

# Without Maven, the tests that need the Kafka broker are skipped.
.venv/kafka-fetched: tests/standins/broker-pom.xml | .venv/installed-dev
	if command -v mvn >/dev/null; then $(BIN)/python -m tests.standins.broker && touch $@; fi
