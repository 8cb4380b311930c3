# A thin front for the CMake presets and scripts/setup.sh.
VENV := .venv/bin
JOBS ?= $(shell nproc)
SEEDS ?= 0:999
CXX_FILES = $(shell find include lib tools python test examples -name '*.cpp' -o -name '*.h' -o -name '*.c')

.PHONY: build demo test test-quick lint format bench sanitize wheel test-flows test-install test-llvm21 test-programs test-versions clean
.NOTPARALLEL:

build:
	scripts/setup.sh build
	test -f build/build.ninja || cmake --preset default
	cmake --build --preset default
	$(VENV)/python -m compileall -q python

demo: build
	scripts/setup.sh demo
	$(VENV)/python examples/demo.py

test: build
	scripts/setup.sh test
	cmake --preset default > /dev/null
	cmake --build --preset default
	ctest --preset default
	$(VENV)/python -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal

# For daily work: the passes, the runtime, and the Python calls against the reference.
test-quick: build
	scripts/setup.sh test
	ctest --preset default
	$(VENV)/python -m pytest test/python/core test/python/graph --numprocesses $(JOBS) --maxprocesses 8

test-flows: build
	scripts/setup.sh test
	scripts/setup.sh flows
	$(VENV)/python -m pytest test/flows --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal

# Compiles everything once more, so it is not part of `test`.
test-llvm21:
	scripts/setup.sh build
	scripts/test-llvm21.sh

# Takes about a second and a half of one core for each seed.
test-programs: build
	PYTHONPATH=test/python $(VENV)/python -m whole_programs $(SEEDS) --jobs $(JOBS)

# Installs torch twice more, and what is newest changes by the day, so it is not part of `test`.
test-versions: build
	$(VENV)/python scripts/test_versions.py oldest
	$(VENV)/python scripts/test_versions.py newest

lint: build
	scripts/setup.sh lint
	@clang-format-22 --dry-run --Werror $(CXX_FILES)
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	$(VENV)/lint-imports --no-cache
	run-clang-tidy-22 -quiet -j $(JOBS) -p build '^$(CURDIR)/(lib|tools|python|test)/'

format:
	scripts/setup.sh lint
	@clang-format-22 -i $(CXX_FILES)
	$(VENV)/ruff format

bench: build
	scripts/setup.sh bench
	$(VENV)/mlir-scatter bench

sanitize:
	scripts/setup.sh sanitize
	cmake --workflow --preset thread-sanitizer
	cmake --workflow --preset sanitize

wheel:
	scripts/setup.sh wheel
	rm -rf dist build-wheel/*.whl
	$(VENV)/python -m pip wheel --no-deps --no-build-isolation --wheel-dir build-wheel \
	  --config-settings build-dir=build-wheel .
	PATH="$(CURDIR)/$(VENV):$$PATH" auditwheel repair --wheel-dir dist build-wheel/*.whl

# Compiles everything twice more, so it is not part of `test`.
test-install: wheel
	scripts/setup.sh test
	scripts/test-install.sh dist/*.whl
	scripts/test-install.sh 'git+file://$(CURDIR)'

clean:
	rm -rf build build-* dist python/mlir_scatter/_native.*.so
