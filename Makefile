ENV_PYTHON := .envs/current/bin/python
TEACHER := hf:dslim/distilbert-NER

.PHONY: help train english test lint env clean

help:
	@echo 'make train   train a model; more options with ARGS="--data DIRECTORY --epochs 5"'
	@echo 'make english build runs/english, a general model of names, in under an hour'
	@echo 'make test    run the tests; some of them with ARGS=tests/test_imports.py'
	@echo 'make lint    run ruff and mypy'
	@echo 'make env     build the environment in .envs/, as the four above do when needed'
	@echo 'make clean   remove the environment; runs and data are kept'
	@echo
	@echo 'INSTALLER=conda, mamba, micromamba or venv chooses what builds it. See docs/install.md.'

# `value` keeps make from expanding a dollar sign in ARGS.
train: env
	$(ENV_PYTHON) run.py --mode train $(value ARGS)

# --resume starts a new run too, so a second call continues an interrupted one.
english: env
	$(ENV_PYTHON) -c 'import en_core_web_lg' 2>/dev/null || $(ENV_PYTHON) -m spacy download en_core_web_lg
	[ -f data/wikinews/wikinews.txt ] || $(ENV_PYTHON) -m data_prep wikinews
	$(ENV_PYTHON) run.py --mode train --teacher $(TEACHER) --unlabeled data/wikinews \
		--schedule levels --out runs/english --resume $(value ARGS)

test: env
	$(ENV_PYTHON) -m pytest --numprocesses=2 $(value ARGS)

lint: env
	$(ENV_PYTHON) -m ruff check .
	$(ENV_PYTHON) -m ruff format --check .
	$(ENV_PYTHON) -m mypy

env:
	@bash scripts/environment.sh build

clean:
	@bash scripts/environment.sh remove
