PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := $(CURDIR)/.venv/lowest
LOWEST_TESTS := tests/test_smoke.py tests/indexer/test_download.py \
  tests/models/inference/test_runtime.py::test_backbone_patch_tokens_match_unmodified_dinov2 \
  tests/models/inference/test_runtime.py::test_quantization_and_token_merging_preserve_the_siglip_embedding
FAISS_GPU := faiss-gpu>=1.15

.PHONY: install gpu demo test test-lowest lint pins

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Nearwear needs Python 3.11 or newer: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_ARGS) --constraint constraints.txt --editable '.[heic,postgresql,ray,scripts,dev]'
	touch $@

# Both packages install the same files, so one must be uninstalled before the other is installed.
gpu: install
	$(BIN)/pip install --dry-run --quiet --constraint constraints.txt '$(FAISS_GPU)'
	$(BIN)/pip uninstall --yes faiss-cpu faiss-gpu
	$(BIN)/pip install --constraint constraints.txt '$(FAISS_GPU)'

demo: install
	$(BIN)/nearwear demo $(ARGS)

# Every core has a test process of its own, so BLAS threads would only spin against each other.
test: install
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
	  echo "The browser tests will be skipped. To run them, put Chromium on PATH: apt-get install chromium"
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder $(ARGS)

# The lowest declared versions go into a directory of their own, which shadows the pinned versions in .venv.
# pytest's plugins are off, because a pinned package can register one that its older version lacks.
test-lowest: install
	rm -rf $(LOWEST)
	$(BIN)/python -m scripts.install_lowest_versions $(LOWEST)
	PYTHONPATH=$(LOWEST) PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest $(LOWEST_TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed. Local tags such as +cpu are dropped, so that any build of that version fits.
pins:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
