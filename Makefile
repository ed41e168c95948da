# Each target makes .venv from the pinned versions first. Needs Python 3.11+, git and make.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
	@earendil-works/pi-coding-agent@1.11.0 opencode-ai@1.19.5 @opencode/cli@2.2.5 \
	@github/copilot@1.0.102

.PHONY: report test lint test-slow test-browser test-client test-benchmarks test-install test-wine

# Computes every published result again from data/, and writes reports/.
report: .venv/.study
	$(BIN)/rework run

test: .venv/.test
	$(BIN)/pytest --quiet --numprocesses auto --dist loadscope

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: .venv/.test
	$(BIN)/pytest --quiet --numprocesses auto --dist loadscope -m slow

# Needs chromium on the PATH.
test-browser: .venv/.dev
	$(BIN)/pytest --quiet -m browser

# Needs npm and micromamba. The clients are copies of their own, which talk only to a loopback server.
test-client: .venv/.test .client/node
	npm install --prefix .client --no-save --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel error $(CLIENTS)
	$(BIN)/pytest --quiet -m client

# One small run of each, so that none goes stale. Needs npm and chromium.
test-benchmarks: .venv/.dev
	$(BIN)/python benchmarks/peers.py
	$(BIN)/pytest --quiet --numprocesses auto -m benchmark

test-install:
	PYTHON=$(PYTHON) bash .ci/installed

# Needs micromamba and Wine 10. It is slow, so .ci/run leaves it out. Wine has no git to freeze a plan with.
test-wine: .venv/.study
	bash .ci/wine --quiet tests/test_cli.py tests/logs tests/store tests/asking tests/review tests/loop

# pi needs Node 22.19 or later.
.client/node:
	MAMBA_ROOT_PREFIX=$(CURDIR)/.client/mamba micromamba create --quiet --yes --prefix $(CURDIR)/$@ \
		--override-channels --channel conda-forge nodejs=24.16.0

.venv/.study: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.test: .venv/.study
	$(PIP) --editable ".[test]"
	touch $@

.venv/.dev: .venv/.test
	$(PIP) --editable ".[test,dev]"
	touch $@
