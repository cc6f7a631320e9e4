PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test soak lint bench servers lock

# `make run ARGS="--join ... --feed ..."`, or `make run JOIN=... FEED=...`
run: $(BIN)/.runs
	@exec $(BIN)/feedhost run $(if $(JOIN),--join '$(value JOIN)') $(if $(FEED),--feed '$(value FEED)') $(value ARGS)

test: $(BIN)/.tests servers
	$(BIN)/pytest -n auto $(value ARGS)

soak: $(BIN)/.tests servers
	FEEDHOST_SOAK=1 $(BIN)/pytest -k soak --timeout 3600 -s $(value ARGS)

lint: $(BIN)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers:
	@scripts/install-servers

# Pins the newest versions that pyproject.toml allows.
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/pip install -q '.[dev,plugins,postgres]'
	build/lock/bin/pip freeze --exclude feedhost > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/.runs: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

$(BIN)/.tests: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,plugins,postgres]'
	@touch $@ $(BIN)/.runs
