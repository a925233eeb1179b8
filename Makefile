# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
KERNELS := setup.py lda_fast/_kernels/tuning.py $(shell find lda_fast/_kernels -name "*.p[xy][xdi]" -not -name "*.pyi" -o -name "*.h")
# On all cores, and shuffled so that no test can lean on another. `make test SEED=7` is another order.
SEED ?= 1
PYTEST = $(BIN)/python -m pytest --numprocesses logical --dist worksteal --randomly-seed $(SEED)

.PHONY: build demo test test-real-data lint check-memory check-one-lane check-clang check-windows bench api clean

build: $(VENV)/built

demo: build
	$(INSTALL) scikit-learn
	$(BIN)/python examples/digits.py

test: lint
	$(PYTEST) $(ARGS)

# Only the tests that read real data. Where it is absent they fail, rather than skip.
test-real-data: build $(VENV)/tools
	LDA_FAST_REQUIRE_DATA=1 $(PYTEST) -m real_data $(ARGS)

lint: build $(VENV)/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd %.pxi,$(KERNELS))
	$(BIN)/mypy

# Build into build/$(1) with the settings $(2), and run the tests on that build with the settings $(3).
define test_another_build
	$(2) $(BIN)/python setup.py --quiet build --build-lib build/$(1)/lib --build-temp build/$(1)/temp
	$(3) PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/$(1)/lib $(PYTEST) $(ARGS)
endef

# Python is not built with the sanitizers, so their libraries must load first. Leaks have a test of
# their own: the interpreter keeps too much at exit for LeakSanitizer.
SANITIZED = LD_PRELOAD="$(shell cc -print-file-name=libasan.so) $(shell cc -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 PYTHONMALLOC=malloc

check-memory: build $(VENV)/tools
	$(call test_another_build,checked,LDA_FAST_CHECKED=1,$(SANITIZED))

check-one-lane: build $(VENV)/tools
	$(call test_another_build,one-lane,LDA_FAST_ONE_LANE=1,)

check-clang: build $(VENV)/tools
	$(call test_another_build,clang,CC=clang LDSHARED="clang -shared",)

check-windows: build $(VENV)/tools
	PYTHON=$(BIN)/python .ci/check-windows $(ARGS)

bench: build $(VENV)/tools
	for peer in scalib onnxruntime skl2onnx; do $(INSTALL) $$peer || echo "$$peer will not install"; done
	$(BIN)/python -m bench $(ARGS)

api: build $(VENV)/tools
	$(BIN)/python docs/make_api.py

clean:
	rm -rf build dist *.egg-info lda_fast/_kernels/*.so $(VENV)/built

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade "setuptools>=77" "Cython>=3.1" "numpy>=2" scipy threadpoolctl
	touch $@

$(VENV)/built: $(VENV)/ready $(KERNELS)
	$(INSTALL) --no-build-isolation --no-deps --editable .
	touch $@

$(VENV)/tools: $(VENV)/ready requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	touch $@
