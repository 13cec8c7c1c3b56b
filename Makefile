PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/playhead demo

test: .venv/installed tests/node_modules/.installed
	$(BIN)/python -m pytest -n 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m tools.typecheck
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[dev]"
	touch $@

# Without Node.js, the tests that need Microsoft's KQL parser or storage emulator are skipped.
tests/node_modules/.installed: tests/package.json
	if command -v npm >/dev/null; then npm install --prefix tests --no-package-lock --no-audit --no-fund --silent && touch $@; fi
