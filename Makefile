# Every path here is relative, so the clone may be in any directory. Tools are installed into .tools.

DIR = notebooks
NB =
TITLE =
LIMIT = 2m
ARGS =
VERSION =
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# The variables that each target reads. To set one that no goal reads is an error.
reads.lab = DIR ARGS
reads.test = $(reads.test-go) $(reads.test-notebooks)
reads.test-go = ARGS
reads.test-notebooks = $(reads.notebooks)
reads.notebooks = $(if $(value NB),NB,DIR) LIMIT
reads.html = NB
reads.site = DIR TITLE
reads.screenshots = NB
reads.bench = ARGS
reads.compare = ARGS
reads.race = ARGS
reads.dist = VERSION PLATFORMS

given := $(foreach name,DIR NB TITLE LIMIT ARGS VERSION PLATFORMS,$(if $(findstring command,$(origin $(name))),$(name)))
read := $(sort $(foreach goal,$(MAKECMDGOALS),$(reads.$(goal))))
ifneq ($(filter-out $(read),$(given)),)
$(error make $(MAKECMDGOALS) would ignore $(filter-out $(read),$(given)); it reads $(or $(read),no variables). See make help)
endif

# Recipes read these from the environment, where spaces, quotes and dollar signs are harmless.
override DIR := $(value DIR)
override NB := $(value NB)
override TITLE := $(value TITLE)
export DIR NB TITLE

TASK := .tools/bin/task
NOTEBOOK := ACCPCA_HOME="$$PWD" ACCPCA_TOOLS="$$PWD/.tools" .tools/bin/accpca-notebook
PYTHON := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONDONTWRITEBYTECODE=1 .tools/benchmark/bin/python
BENCHMARK := accpca/internal/benchmark
RUFF_ARGS := --no-cache --config $(BENCHMARK)/pyproject.toml --config 'src=["$(BENCHMARK)"]' $(BENCHMARK) notebooks/tools
MODULES := $(patsubst %/go.mod,%,./go.mod $(shell find accpca notebooks -name go.mod | sort))

# This tag omits the xDS modules of Cloud Storage's gRPC client, which are slow to compile. The cluster uses its HTTP client.
BUILD_TAGS := disable_grpc_modules

# for_each_module runs a command in every module and fails at the end if any run failed.
for_each_module = status=0; for module in $(MODULES); do echo "== $$module"; (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: help lab test test-go test-notebooks notebooks html site screenshots lint bench compare race dist task

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' Makefile

lab: task ## Start JupyterLab with the Go kernel (DIR=directory for your own notebooks)
	@$(NOTEBOOK) lab "$$DIR" -- $(ARGS)

test: test-go test-notebooks ## Run the Go tests and every notebook

test-go: task ## Run the Go tests of every module
	@$(TASK) assets || echo "the browser tests cannot run without these assets"
	@$(call for_each_module,go test -count=1 -vet=off -tags $(BUILD_TAGS) $(ARGS) ./...)

test-notebooks: task ## Run the notebooks and save nothing (NB=file or DIR=directory)
	@$(NOTEBOOK) run --no-save --timeout $(LIMIT) -- "$${NB:-$$DIR}"

notebooks: task ## Run the notebooks and save their outputs (NB=file or DIR=directory, LIMIT=5m for the cell timeout)
	@$(NOTEBOOK) run --timeout $(LIMIT) -- "$${NB:-$$DIR}"

html: task ## Render a saved notebook as one self-contained page beside it (NB=file)
	@$(if $(NB),,$(error make html needs NB=path/to/notebook.ipynb))$(NOTEBOOK) html -- "$$NB"

site: task ## Render the saved tutorials into .site (DIR=directory and TITLE=text for your own notebooks)
	@$(NOTEBOOK) site --title "$$TITLE" -- "$$DIR"

screenshots: task ## Check the site in Chromium and save screenshots into .tools/screenshots (NB=file for one)
	@go test -C notebooks/tools -count=1 ./site -run "TestTutorials/$$(basename "$$NB" .ipynb)" -screenshots "$$PWD/.tools/screenshots"

lint: task ## Run golangci-lint (which includes go vet), ruff and mypy
	@$(TASK) linters
	@linter="$$PWD/.tools/lint/bin/golangci-lint"; $(call for_each_module,"$$linter" run --allow-parallel-runners --build-tags $(BUILD_TAGS) ./...)
	@.tools/benchmark/bin/ruff check $(RUFF_ARGS)
	@.tools/benchmark/bin/ruff format --check $(RUFF_ARGS)
	@$(PYTHON) -m mypy --config-file $(BENCHMARK)/pyproject.toml --cache-dir .tools/mypy $(BENCHMARK)

bench: ## Run the Go benchmarks (ARGS='-bench Pass -count 6')
	go test -run '^$$' -bench . -benchmem -p 1 -timeout 0 $(ARGS) ./...

compare: task ## Time the command against NumPy, SciPy and scikit-learn (ARGS=--help)
	@$(TASK) benchmark
	@go build -o .tools/bin/ ./accpca/cmd/accpca
	@$(PYTHON) -u $(BENCHMARK)/compare.py --binary .tools/bin/accpca $(ARGS)

race: compare ## An alias of make compare

dist: task ## Build the release archives into .dist (VERSION=v1.2.3, PLATFORMS=linux/amd64)
	@$(TASK) dist "$(VERSION)" "$(PLATFORMS)"

# With GOTMPDIR on the same file system, each binary is replaced by an atomic rename, so concurrent makes are safe.
task:
	@mkdir -p .tools/bin
	@GOTMPDIR="$$PWD/.tools" go build -C notebooks/tools -o ../../.tools/bin/ ./task ./accpca-notebook
