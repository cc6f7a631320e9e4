PYTHON ?= python3
BIN := .venv/bin
SITE := build/site
KEYS := build/site-keys

.PHONY: run test test-lowest soak lint bench servers lock manifest site deb fuzz compiled catalogues

# `make run ARGS="--join ... --feed ..."`, or `make run JOIN=... FEED=...`
run: $(BIN)/.runs compiled
	@exec $(BIN)/feedhost run $(if $(JOIN),--join '$(value JOIN)') $(if $(FEED),--feed '$(value FEED)') $(value ARGS)

test: $(BIN)/.tests compiled servers
	$(BIN)/pytest -n 4 --dist worksteal $(value ARGS)

# The tests again, with each dependency at the oldest version that pyproject.toml allows.
test-lowest: servers
	rm -rf build/lowest && $(PYTHON) -m venv build/lowest
	build/lowest/bin/pip install -q uv
	build/lowest/bin/uv pip compile -q --python build/lowest/bin/python --resolution lowest-direct \
		--extra plugins --extra postgres -o build/lowest/versions.txt pyproject.toml
	build/lowest/bin/pip install -q -c build/lowest/versions.txt -e '.[dev,plugins,postgres]'
	build/lowest/bin/pytest -n 4 $(value ARGS)

soak: $(BIN)/.tests compiled servers
	FEEDHOST_SOAK=1 $(BIN)/pytest -n 4 --dist worksteal --timeout 3600 -rP $(value ARGS)

lint: $(BIN)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/.tests compiled build/peers/.ready
	@scripts/install-servers ngircd nginx-light sfeed curl newsboat
	$(BIN)/python -m benchmarks $(value ARGS)

# Brings the .po files up to date with the source. `make catalogues ARGS=pt_BR` adds a language.
catalogues: $(BIN)/.runs
	$(BIN)/python scripts/catalogues.py $(value ARGS)

manifest: $(BIN)/.runs
	$(BIN)/python scripts/make-update-manifest.py

# The signed site that update-manifest.xml describes. Run it again to update and renew it.
site: manifest
	test -e '$(SITE)/root.json' || $(BIN)/feedhost publish init '$(SITE)' --keys '$(KEYS)'
	$(BIN)/feedhost publish add '$(SITE)' $(dir $(wildcard plugins/*/plugin.toml)) --keys '$(KEYS)' $(value ARGS)
	cmp update-manifest.xml '$(SITE)/update-manifest.xml'

deb:
	packaging/build-deb

fuzz: $(BIN)/.tests
	tests/fuzz/run $(value ARGS)

# As an install from a wheel is, even where Python is told to cache no bytecode.
compiled: | $(BIN)/pip
	@$(BIN)/python -m compileall -q feedhost

servers:
	@scripts/install-servers

# Pins the newest versions that pyproject.toml allows. Run it with the oldest Python that
# is to be supported, such as Debian 12's: make lock PYTHON=/usr/bin/python3
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/pip install -q '.[dev,plugins,postgres]'
	build/lock/bin/pip freeze --exclude feedhost > constraints.txt

build/peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install -q -r $<
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/.runs: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

$(BIN)/.tests: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,plugins,postgres]'
	@touch $@ $(BIN)/.runs
