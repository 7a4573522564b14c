# Every target first installs the versions in uv.lock into .venv.
# With CONDA=conda (or mamba, or micromamba), conda supplies Python and a CPU build of torch.
CONDA :=
UV := $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin

.PHONY: app lab book test notebooks bench

app: .venv/installed
	$(BIN)/spdlab app

lab: .venv/installed
	$(BIN)/jupyter lab notebooks

book: .venv/installed
	$(BIN)/python -m docs.book.build

# nbmake runs the student copies here, and the solved lessons as the book is built.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n 2 --dist worksteal -m "not book"
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	export SPDLAB_CACHE="$$scratch/cache" && \
	$(BIN)/spdlab lessons "$$scratch/student" && \
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --nbmake "$$scratch/student" && \
	$(BIN)/python -m docs.book.build
	$(BIN)/pytest -m book

notebooks: .venv/installed
	$(BIN)/python -m docs.book.refresh

bench: book
	$(call install,bench)
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.dashboard
	$(BIN)/python -m benchmarks.classroom
	$(BIN)/python -m benchmarks.book

# $(call install,EXTRA) installs the package with that extra.
ifeq ($(CONDA)$(wildcard .venv/conda-meta),)
install = "$(UV)" sync --locked --inexact --extra $(1)
else
define install
test -d .venv/conda-meta || "$(CONDA)" env create --yes --prefix "$(CURDIR)/.venv" --file environment.yml
"$(UV)" export --quiet --locked --extra $(1) --prune torch --prune torchaudio --output-file .venv/requirements.txt
"$(UV)" pip install --python $(BIN)/python --no-deps --requirement .venv/requirements.txt
endef
endif

.venv/installed: pyproject.toml uv.lock .python-version | $(filter .uv/%,$(UV))
	$(call install,test)
	touch $@

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet "uv>=0.14"
