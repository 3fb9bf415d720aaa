# Ray, which the tests need, has no build for Python 3.15 yet. The rest runs on either.
PYTHON ?= $(shell command -v python$(shell cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test lint manual

demo: .venv/.installed
	$(BIN)/activegp simulate --out runs/demo

# modAL's own learners need a scikit-learn before 1.8, so their tests have a run of their own.
test: .venv/.installed-dev .venv/for-modal
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
	PYTHONPATH=.venv/for-modal $(BIN)/pytest tests/integrations/test_modal.py -k untouched

manual: .venv/.installed-dev
	$(BIN)/mkdocs build

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "activegp needs Python 3.14 or later: name one with make PYTHON=PATH")'
	$(PYTHON) -m venv .venv

.venv/for-modal: | $(BIN)/pip
	$(BIN)/pip install --no-deps --target $@ 'scikit-learn<1.8'

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/.installed
