PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test lint demo

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
# A reference for one test. Its own requirements have no current wheels.
	$(BIN)/pip install --quiet --no-deps cn_clip==1.6.0
	touch $@

test: install
	$(BIN)/pytest

demo: install
	$(BIN)/clipglot demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
