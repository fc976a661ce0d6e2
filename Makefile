# Fetches the dependencies into .deps/ and drives CMake. docs/install.md describes each target.
# Paths are relative or quoted, so the checkout may be in a folder with spaces in its name.

PYTHON ?= python3
PREFIX ?= $(HOME)/.local
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# The steps that clang-tidy's analyser takes in each function; this is its shallow mode's number.
ANALYSER_STEPS ?= 75000

LIBS := .deps/libs
TOOLS := .deps/tools/bin
VENV := .deps/test/bin
IN_WEB := cd web && PATH="$(CURDIR)/.deps/node/bin:$(CURDIR)/web/node_modules/.bin:$$PATH"
CMAKE := $(LIBS)/bin/cmake
COMPILE := $(CMAKE) --build $(BUILD) --parallel $(JOBS)
PROGRAMS := SIGHTLINE="$(abspath $(BUILD))/sightline" FFMPEG="$(CURDIR)/$(TOOLS)/ffmpeg"
C_FILES = $(shell find $(wildcard src include tests examples) -name '*.[ch]' | sort)

.PHONY: all configure demo detr test test-unit test-e2e test-package lint lint-format lint-python \
        lint-web lint-c format bench install package clean always
.NOTPARALLEL:
.PRECIOUS: .deps/%/.finished

all: configure
	@$(COMPILE) --target sightline

# tools/deps.py touches the stamp only when it has made the folder anew.
.deps/%/.finished: always
	@$(PYTHON) tools/deps.py $*

# Objects that were compiled against other libraries, or in another place, are of no use.
$(BUILD)/.libs-used: $(LIBS)/.finished
	@rm -rf $(BUILD)/CMakeCache.txt $(BUILD)/CMakeFiles
	@mkdir -p $(BUILD) && touch $@

# The build needs no link, but the type checker and editors look for the packages here.
web/node_modules: | .deps/web/.finished
	@ln -sfn ../.deps/web/node_modules $@

configure: $(BUILD)/.libs-used .deps/web/.finished
	@$(CMAKE) -S . -B $(BUILD) -G Ninja -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(LIBS)/bin/ninja" \
	    -DCMAKE_PREFIX_PATH="$(CURDIR)/$(LIBS)" -DSIGHTLINE_BUNDLE="$(CURDIR)/$(LIBS)" \
	    $(CMAKE_ARGS) > $(BUILD)/configure.log

# VIDEO reaches the script in the environment, so no shell sees the name.
demo: all
	@$(LIBS)/bin/python tools/demo.py $(BUILD)/sightline $(BUILD)/demo.mp4

detr: .deps/export/.finished
	@.deps/export/bin/python tools/export_detr.py

test: test-unit test-e2e

test-unit: configure
	@$(COMPILE)
	$(LIBS)/bin/ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error \
	    --timeout 600 $(CTEST_ARGS)

# Twice as many workers as cores, since the tests of streams wait much.
test-e2e: all .deps/tools/.finished .deps/test/.finished .deps/kafka/.finished
	$(PROGRAMS) $(VENV)/python -m pytest --numprocesses $$((2 * $(JOBS))) $(PYTEST_ARGS)

test-package: all .deps/tools/.finished .deps/test/.finished
	$(PROGRAMS) $(VENV)/python -m pytest tests/package

lint: lint-format lint-python lint-web lint-c

lint-format: .deps/tools/.finished .deps/test/.finished
	@$(TOOLS)/clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/python -m ruff format --check

lint-python: .deps/test/.finished
	$(VENV)/python -m ruff check
	$(VENV)/python -m mypy $(wildcard tools bench)

lint-web: web/node_modules
	@$(IN_WEB) prettier --log-level warn --check .
	@$(IN_WEB) tsc
	@$(IN_WEB) eslint --max-warnings 0

lint-c: configure .deps/tools/.finished
	@$(COMPILE) --target generated_sources
	@echo "clang-tidy on $(words $(filter %.c,$(C_FILES))) files"
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 1 $(TOOLS)/clang-tidy --quiet -p $(BUILD) \
	    $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_STEPS))

format: .deps/tools/.finished .deps/test/.finished web/node_modules
	@$(IN_WEB) prettier --log-level warn --write .
	@$(TOOLS)/clang-format -i $(C_FILES)
	$(VENV)/python -m ruff format

bench: all .deps/tools/.finished .deps/bench/.finished .deps/flink/.finished
	$(PROGRAMS) .deps/bench/bin/python bench/run.py $(BENCH_ARGS)

# Shells leave the tilde of PREFIX=~/x alone unless they are bash.
install: all
	$(CMAKE) --install $(BUILD) --strip --prefix "$(subst ~/,$(HOME)/,$(PREFIX))"

package: all
	$(LIBS)/bin/cpack --config $(BUILD)/CPackConfig.cmake -B "$(abspath $(BUILD))"

clean:
	rm -rf build build-asan build-lint build-tsan
