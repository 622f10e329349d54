# Short names for the usual jobs. The build itself is CMake's.
BUILD ?= build
CMAKE_FLAGS ?=
PYTHON := .venv/bin/python

.PHONY: all demo test test-emulated lint format sanitize fuzz clean setup setup-dev test-programs

all: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target sayso -j $$(nproc)

demo: all
	$(BUILD)/sayso ask examples/ticket.json

test: test-programs test-emulated .venv/installed
	ctest --test-dir $(BUILD) --output-on-failure
	SAYSO_TEST_BUILD=$(BUILD) $(PYTHON) -m pytest -q

test-programs: setup-dev $(BUILD)/build.ninja
	cmake $(BUILD) -DSAYSO_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $$(nproc)

test-emulated: test-programs
	tools/emulated-tests $(BUILD) $(CMAKE_FLAGS)

lint: test-programs .venv/installed
	tools/lint $(BUILD)

format: setup-dev .venv/installed
	git ls-files -co --exclude-standard '*.cpp' '*.h' | xargs clang-format -i
	$(PYTHON) -m ruff format

sanitize: setup-dev .venv/installed
	tools/sanitize

fuzz: test-programs .venv/installed
	tools/fuzz

clean:
	rm -rf $(BUILD) $(BUILD)-*

setup:
	@tools/install-packages

setup-dev:
	@tools/install-packages --dev

$(BUILD)/build.ninja: | setup
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

.venv/installed: tests/requirements.txt | setup-dev
	python3 -m venv .venv
	$(PYTHON) -m pip install -q uv
	$(PYTHON) -m uv pip install -q -r $<
	touch $@
