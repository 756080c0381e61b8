PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TRAINING_READY := .venv-train/.ready

.PHONY: serve demo test test-train lint benchmark model audit-model score lock

demo: $(READY)
	$(BIN)/chargebook demo

serve: $(READY)
	$(BIN)/chargebook serve

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	$(BIN)/python -m benchmarks.columns --notes --tenfold

score: $(READY)
	$(BIN)/chargebook evaluate --injections --details

model: $(TRAINING_READY)
	.venv-train/bin/python -m training
	.venv-train/bin/python -m training.thin

audit-model: $(READY)
	$(BIN)/python -m training.requests

test-train: $(TRAINING_READY)
	.venv-train/bin/pytest tests/notes/trainer

lock: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra cluster --extra llm --extra postgres --extra stripe --group dev --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chargebook needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

# PyTorch gets an environment of its own, so that the tests prove the product runs without it.
$(TRAINING_READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/pip install --quiet --constraint requirements.lock \
		--editable '.[train]' torch==2.13.0 hypothesis pytest
	@touch $@
