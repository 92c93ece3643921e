PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed
export PATH := $(BIN):$(PATH)
export DO_NOT_TRACK := true

.PHONY: run study publish serve ui install lint test test-all

# DVC refuses a dvc.lock that git ignores. So that a clone stays clean, this leaves none where there was none.
run: $(INSTALLED)  ## the quick study
	test -e dvc.lock || trap 'rm -f dvc.lock' EXIT; "$(BIN)/python" -m flows.pipeline quick

study: $(INSTALLED)  ## make study PROFILE=paper
	"$(BIN)/python" -m flows.pipeline $(PROFILE)

publish: $(INSTALLED)  ## copy a report to reports/published/
	"$(BIN)/python" -m flows.publish $(PROFILE)

serve: $(INSTALLED)  ## a Prefect server, its workers and the deployments
	exec "$(BIN)/python" -m flows.serve $(PORT)

ui: $(INSTALLED)  ## MLflow's page, and a link to each leaderboard
	exec "$(BIN)/python" -m flows.ui $(PORT)

install: $(INSTALLED)

lint: $(INSTALLED)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test: lint
	"$(BIN)/pytest" -n 2 --dist worksteal

test-all: lint  ## also the slow tests: real workers, clusters, kills and installs
	"$(BIN)/pytest" -m ""

$(INSTALLED): pyproject.toml constraints.txt
	test -x "$(BIN)/python" || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). The first time takes some minutes."
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[dask,dev]"
	touch $@
