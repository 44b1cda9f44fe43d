PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate \
	--python-version 3.11 pyproject.toml
PYODIDE := pyodide@314.0.8
# Together these use every dependency.
LOWEST_TESTS ?= tests/capture tests/http tests/mcp tests/tui tests/manifest tests/e2e/test_installs.py
NPM_INSTALL := npm install --loglevel error --no-audit --no-fund --no-package-lock

.PHONY: run install test test-firefox test-lowest test-hosts test-newest-hosts soak lint format docs bench bench-peers lock site

run: .venv/.installed
	@$(BIN)/thoughtgraph start

install: .venv/.installed
	@echo "Installed. To use the command in this shell: . .venv/bin/activate" >&2

test: lint .venv/semantic/.installed $(if $(shell command -v npm),.site/.installed)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# The browser tests again, in the system's Firefox.
test-firefox: .venv/.installed-dev .site/.installed
	CI=true $(BIN)/pytest --numprocesses 2 --dist worksteal -m browser --browser firefox

# The oldest version of each dependency that pyproject.toml allows, put ahead of the locked ones.
test-lowest: .venv/.installed-dev .venv/lowest/.installed
	PYTHONPATH="$(CURDIR)/.venv/lowest" $(BIN)/pytest --numprocesses 2 --dist worksteal \
		--postgres none $(LOWEST_TESTS)

# Claude Code, Codex, Gemini CLI and OpenCode themselves, one at a time, against a scripted model.
test-hosts: .venv/.installed-dev .hosts/pinned/.installed
	THOUGHTGRAPH_TEST_HOSTS="$(CURDIR)/.hosts/pinned" $(BIN)/pytest tests/hosts/real

# The same with each host's latest release, to catch a change of format.
test-newest-hosts: .venv/.installed-dev
	mkdir -p .hosts/newest
	rm -rf .hosts/newest/*
	sed -E 's/"[0-9.]+"/"latest"/' tests/hosts/real/package.json > .hosts/newest/package.json
	$(NPM_INSTALL) --prefix .hosts/newest
	THOUGHTGRAPH_TEST_HOSTS="$(CURDIR)/.hosts/newest" $(BIN)/pytest tests/hosts/real

# The kill test at full length, on each database.
soak: .venv/.installed-dev
	$(BIN)/pytest --kills 200 --capture no tests/e2e/test_faults.py -k kill

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

docs: .venv/.installed-dev
	$(BIN)/python -m tests.surface

site: .venv/.installed .site/.installed
	$(BIN)/thoughtgraph demo --export site

# At the usual size and at ten times it. For less: make bench ONLY=planner SCALES=1
SCALES ?= 1 10
bench: .venv/.installed-dev
	for scale in $(SCALES); do $(BIN)/python -m benchmarks --scale $$scale $(ONLY) || exit; done

# Installs each peer in an environment of its own, under .peers/.
bench-peers: .venv/.installed-dev
	$(BIN)/python -m benchmarks --peers .peers $(or $(ONLY),hook otlp vault)

# Needs uv. The product is locked to the very versions that the tests run with.
lock:
	$(LOCK) --extra cel --extra postgres --group build --group dev -o requirements-dev.lock
	$(LOCK) --group build --constraints requirements-dev.lock -o requirements.lock
	$(LOCK) --resolution lowest-direct --upgrade -o requirements-lowest.lock
	$(LOCK) --extra semantic --constraints requirements-dev.lock -o requirements-semantic.lock

.venv/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("thoughtgraph needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	@echo "Installing thoughtgraph into .venv ..." >&2
	@$(PYTHON) -m venv .venv
	@$(PIP) --require-hashes -r requirements.lock
	@$(PIP) --no-deps --no-build-isolation --editable .
	@# As pip does for any other install. Python itself may not be allowed to, and then starts slowly.
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.lock
	@echo "Installing the development tools ..." >&2
	@$(PIP) --require-hashes -r requirements-dev.lock
	@touch $@

# Kept apart, so that only its own test sees the extra.
.venv/semantic/.installed: requirements-semantic.lock .venv/.installed
	@echo "Installing the semantic extra for its test ..." >&2
	@rm -rf $(@D)
	@$(PIP) --require-hashes --no-compile --target $(@D) -r requirements-semantic.lock
	@touch $@

.venv/lowest/.installed: requirements-lowest.lock .venv/.installed
	@echo "Installing the oldest allowed dependencies for their test ..." >&2
	@rm -rf $(@D)
	@$(PIP) --require-hashes --no-deps --target $(@D) -r requirements-lowest.lock
	@touch $@

.hosts/pinned/.installed: tests/hosts/real/package.json
	@command -v npm >/dev/null || { echo "The hosts come from npm. Install npm first." >&2; exit 1; }
	@echo "Installing the hosts into $(@D) ..." >&2
	@mkdir -p $(@D)
	@cp $< $(@D)
	@$(NPM_INSTALL) --prefix $(@D)
	@touch $@

# Python for the browser, which the demo's site runs the gates in. Its version is in this file.
.site/.installed: Makefile
	@command -v npm >/dev/null || { echo "The site takes Pyodide from npm. Install npm first." >&2; exit 1; }
	@echo "Installing Pyodide into .site ..." >&2
	@mkdir -p $(@D)
	@npm install --prefix $(@D) --loglevel error --no-save --no-audit --no-fund --ignore-scripts $(PYODIDE)
	@touch $@
