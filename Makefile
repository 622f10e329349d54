# Short names for the usual jobs. The build itself is CMake's.
BUILD ?= build
CMAKE_FLAGS ?=
PYTHON := .venv/bin/python
ARM_GCC := $(if $(filter x86_64,$(shell uname -m)),build-arm-gcc/installed)

.PHONY: all demo bench deb wheel site test test-site test-slow test-emulated lint format sanitize fuzz clean setup setup-dev test-programs

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target sayso -j $$(nproc)

demo: all
	$(BUILD)/sayso ask examples/ticket.json

site: setup
	tools/build-site $(BUILD)-wasm $(CMAKE_FLAGS)

test-site: test-programs .venv/installed
	tools/build-site $(BUILD)-wasm -DSAYSO_TESTS=ON $(CMAKE_FLAGS)
	ctest --test-dir $(BUILD)-wasm --output-on-failure
	SAYSO_TEST_BUILD=$(BUILD) $(PYTHON) -m pytest -q tests/site

test: test-programs test-emulated .venv/installed
	ctest --test-dir $(BUILD) --output-on-failure
	SAYSO_TEST_BUILD=$(BUILD) $(PYTHON) -m pytest -q

test-slow: test-programs
	$(PYTHON) -m uv pip install -q 'ray[data]'
	SAYSO_TEST_BUILD=$(BUILD) $(PYTHON) -m pytest -q -m slow

test-programs: .venv/installed $(BUILD)/build.ninja | setup-dev
	cmake $(BUILD) -DSAYSO_TESTS=ON -DSAYSO_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(PYTHON) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $$(nproc)

test-emulated: test-programs $(ARM_GCC)
	tools/emulated-tests $(BUILD) $(CMAKE_FLAGS)

lint: test-programs .venv/installed
	tools/lint $(BUILD)

format: setup-dev .venv/installed
	git ls-files -co --exclude-standard '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format-22 -i
	$(PYTHON) -m ruff format

deb: $(BUILD)/build.ninja
	cmake --build $(BUILD) -j $$(nproc)
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/deb
	install -m 644 -D -t dist $(BUILD)/deb/*.deb

wheel: .venv/installed | setup
	$(PYTHON) -m uv pip install -q auditwheel patchelf
	$(PYTHON) -m pip wheel --no-deps -w build-wheel/bare .
	PATH=$(CURDIR)/.venv/bin:$$PATH $(PYTHON) -m auditwheel repair -w dist build-wheel/bare/*.whl

bench: all build-bench/installed
	python3 bench/decisions.py
	build-bench/venv/bin/python bench/against_peers.py $(ARGS)

sanitize: setup-dev .venv/installed
	tools/sanitize

fuzz: test-programs .venv/installed
	tools/fuzz

clean:
	rm -rf $(BUILD) $(BUILD)-* dist

setup:
	@tools/install-packages

setup-dev:
	@tools/install-packages --dev

$(BUILD)/build.ninja: | setup
	cmake --fresh -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

# Debian's cross-compiler is too old.
build-arm-gcc/installed:
	micromamba create -q -y -p $(CURDIR)/$(@D) --override-channels -c conda-forge 'gxx_impl_linux-aarch64>=15'
	touch $@

# The peers need an older PyTorch than the tests do.
build-bench/installed: bench/requirements.txt .venv/installed
	python3 -m venv build-bench/venv
	$(PYTHON) -m uv pip install -q --python build-bench/venv/bin/python -r $<
	touch $@

.venv/installed: tests/requirements.txt | setup-dev
	python3 -m venv .venv
	$(PYTHON) -m pip install -q uv
	$(PYTHON) -m uv pip install -q -r $<
	touch $@
