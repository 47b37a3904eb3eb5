# A front for the presets in CMakePresets.json. The first target that needs an environment installs it.

CONDA ?= $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool || true; done) $(MAMBA_EXE) $(CONDA_EXE))
CMAKE := build/env/bin/cmake
CTEST := build/env/bin/ctest

.PHONY: all program demo install package onnx esc10 test test-sdk test-manual test-sanitize test-slurm test-long fuzzer race-detector lint lint-all compile-commands format bench clean
.NOTPARALLEL:
.DELETE_ON_ERROR:

program: build/build.ninja
	@$(CMAKE) --build --preset release --target sonoflow

all: build/build.ninja
	@$(CMAKE) --build --preset release

demo: build/build.ninja
	@$(CMAKE) --build --preset release --target sonoflow make_scenes
	@examples/demo.sh build/bin build/demo "$$DATA"

onnx: build/onnxruntime/installed build/build.ninja
	@$(CMAKE) --preset release >/dev/null
	@$(CMAKE) --build --preset release --target sonoflow

esc10: program
	$(if $(DATA),,$(error Name ESC-10's table or its folder of classes, as in: make esc10 DATA=esc10/index.csv))
	build/bin/sonoflow train compact-cnn "$$DATA" -o graphs/models/esc10.safetensors

install: program
	$(if $(PREFIX),,$(error Say where, as in: make install PREFIX=~/.local))
	@$(CMAKE) --install build --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

package: build/packager/installed
	SONOFLOW_VERSION=$$(sed -n 's/^project(sonoflow VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt) \
	  build/packager/bin/rattler-build build --recipe packaging/recipe.yaml --channel conda-forge --output-dir build/package

test: all
	$(CTEST) --preset release

test-sanitize: build/sanitize/build.ninja
	$(CMAKE) --build --preset sanitize --target unit_tests
	$(CTEST) --preset sanitize

test-sdk: all
	tests/sdk/outside.sh "$(CURDIR)"

test-manual: all
	tests/slurm/cluster.sh tests/manual/pages.sh "$(CURDIR)"

test-slurm: all
	tests/slurm/cluster.sh tests/slurm/jobs.sh "$(CURDIR)/build"

fuzzer: program build/fuzz/build.ninja
	$(CMAKE) --build --preset fuzz

race-detector: build/races/build.ninja
	$(CMAKE) --build --preset races

test-long: onnx all build/peers/installed lint-all fuzzer race-detector
	build/peers/bin/python -m pytest -q -s -p no:cacheprovider -o pythonpath=benchmarks tests/long $(if $(ONLY),-k "$(ONLY)")

lint: compile-commands build/linters/installed
	build/linters/bin/python .ci/lint.py

lint-all: compile-commands build/linters/installed
	build/linters/bin/python .ci/lint.py --all

compile-commands: build/env/installed build/onnxruntime/installed
	@$(CMAKE) --preset lint >/dev/null

format: build/linters/installed
	build/linters/bin/python .ci/lint.py --format

bench: onnx all build/peers/installed
	build/peers/bin/python -W ignore benchmarks/run.py $(ONLY)

clean: build/build.ninja
	$(CMAKE) --build --preset release --target clean

build/build.ninja: build/env/installed CMakePresets.json
	$(CMAKE) --preset release --fresh

build/sanitize/build.ninja: build/env/installed CMakePresets.json
	$(CMAKE) --preset sanitize --fresh

build/races/build.ninja: build/env/installed CMakePresets.json
	$(CMAKE) --preset races --fresh

build/fuzz/build.ninja: build/env/installed build/clang/installed CMakePresets.json
	$(CMAKE) --preset fuzz --fresh

build/packager/installed: packaging/environment.yml
build/onnxruntime/installed: plugins/onnx/environment.yml
build/clang/installed: tests/fuzz/environment.yml
build/env/installed: environment.yml
build/peers/installed: benchmarks/environment.yml
build/linters/installed: .ci/environment.yml
$(patsubst %,build/%/installed,env peers linters clang packager onnxruntime):
	$(if $(CONDA),,$(error Install micromamba, mamba or conda, put it on the PATH, and run make again))
	rm -rf $(@D)
	CONDA_CHANNELS=conda-forge "$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $^
	@touch $@
