# Public test data that is not part of the project. Tests that need it skip when it is missing.
VECTORS ?= ../shared/vectors
# Where `make interop` and `make bench` install third-party clients and servers.
PEERS ?= build/peers

DEBIAN_PACKAGES += libcmocka-dev python3 python3-pytest python3-pytest-xdist python3-nacl \
	python3-yaml jq openssl zip unzip zstd xz-utils git zsh fish mandoc locales
LINT_PACKAGES = clang-format-22 clang-tidy-22 shellcheck mypy mandoc

TEST_ENV = ARDYN_BUILD=$(abspath $(BUILD)) ARDYN_VECTORS=$(abspath $(VECTORS)) \
	ARDYN_PEERS=$(abspath $(PEERS)) PYTHONPYCACHEPREFIX=$(CURDIR)/build/pycache \
	PYTHONPATH=$(CURDIR)/tests
PYTEST = $(TEST_ENV) $(PYTHON) -m pytest -q -rs -p no:cacheprovider --import-mode=importlib
# Many tests wait for a timeout or a disk sync, so there are more workers than cores.
TEST_WORKERS ?= $(shell echo $$((3 * $(JOBS))))
TESTED_ARCHIVES = $(CAPTURE_ARCHIVE) $(AUDIT_ARCHIVE) $(VERIFY_ARCHIVE) $(BUILD)/libformats.a
TESTED_LIBRARIES = $(FORMATS_LIBRARIES) $(VERIFY_LIBRARIES) $(CAPTURE_LIBRARIES)

UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(call sources,tests/unit))
# Programs that tests and benchmarks run, one for each source file.
TEST_TOOLS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TESTED_ARCHIVES)
	@mkdir -p $(@D)
	$(call link,cmocka $(TESTED_LIBRARIES))

# A second verifier, with work units of a few entries and without AVX2 or libcrypto, so that small
# tests cover the boundaries between work units and the portable code.
VARIANT_DEFINES = -DUNIT_BYTES='((size_t)1500)' -DSNIFF_BYTES='((size_t)700)' -DDISABLE_AVX2 \
	-DUSE_SODIUM_SHA256
SMALL_UNIT_OBJECTS = $(patsubst %,$(BUILD)/obj/variant/%.o,verify/engine/split verify/engine/sniff)
VARIANT_OBJECTS = $(SMALL_UNIT_OBJECTS) \
	$(patsubst %,$(BUILD)/obj/variant/%.o,formats/json/scanner formats/json/span formats/base/digest)
TEST_TOOLS += $(BUILD)/tests/small-unit-verify
UNIT_TESTS += $(BUILD)/tests/test_scanner_without_avx2

$(BUILD)/obj/variant/%.o: %.c | check-compiler
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(VARIANT_DEFINES) -MMD -MP -c -o $@ $<

$(BUILD)/tests/small-unit-verify: $(call objects,verify/cli/main.c)
$(BUILD)/tests/test_scanner_without_avx2: $(call objects,tests/unit/formats/test_scanner.c)
$(BUILD)/tests/small-unit-verify $(BUILD)/tests/test_scanner_without_avx2: $(VARIANT_OBJECTS) $(VERIFY_ARCHIVE) \
		$(BUILD)/libformats.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(call libraries,cmocka $(VERIFY_LIBRARIES))

.PHONY: test test-unit test-e2e test-programs test-asan test-tsan lint format bench
test: test-programs
	@$(MAKE) test-unit
	@$(MAKE) test-e2e

test-programs: $(PROGRAMS) $(UNIT_TESTS) $(TEST_TOOLS)

test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $(TEST_ENV) $$program; done

test-e2e: $(PROGRAMS) $(TEST_TOOLS)
	$(PYTEST) -n $(TEST_WORKERS) tests/e2e $(PYTEST_FLAGS)

# A sanitizer's report must not look like one of the programs' own exit statuses.
SANITIZED = ARDYN_SANITIZED=1 ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 \
	TSAN_OPTIONS=exitcode=99 $(MAKE) HARDENING=

# One clang build serves test-asan and fuzz-replay. It has libFuzzer's edge counters but not its
# slower comparison tracing.
ASAN_CFLAGS = -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
ASAN_MAKE = $(SANITIZED) BUILD=$(BUILD)/asan CC=clang-22 \
	CFLAGS='$(ASAN_CFLAGS) -fsanitize-coverage=inline-8bit-counters,pc-table'

.PHONY: clang
clang: | $(AFTER_DEPS)
	@scripts/install-packages clang-22 libclang-rt-22-dev

test-asan: clang
	+$(ASAN_MAKE) test

test-tsan:
	+$(SANITIZED) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g1 -fsanitize=thread' test-e2e \
		PYTEST_FLAGS='-m threads'

# Line coverage of each directory, by `make test` and `make interop` together.
.PHONY: coverage
coverage:
	@scripts/install-packages gcovr
	@find $(BUILD)/coverage -name '*.gcda' -delete 2>/dev/null || true
	+@for goal in test interop; do $(SANITIZED) BUILD=$(BUILD)/coverage PEERS=$(PEERS) \
		CFLAGS='-O0 -g --coverage' $$goal || exit; done
	@scripts/coverage-by-directory $(BUILD)/coverage/obj

C_FILES = $(shell find $(wildcard formats verify audit capture fixtures tests) -name '*.[ch]')
SHELL_FILES = .ci/run $(wildcard scripts/* completions/*.bash) packaging/make-deb \
	$(wildcard packaging/*.postinst packaging/*.prerm)
TYPED_PYTHON = $(shell find formats fixtures completions -name '*.py')

# Debian 12 has no ruff.
RUFF_VERSION = 0.16.9
RUFF = $(PEERS)/ruff/bin/ruff
$(RUFF):
	scripts/install-python-package $(PEERS)/ruff ruff $(RUFF_VERSION)

format: $(RUFF)
	@clang-format-22 -i $(C_FILES)
	@$(RUFF) format --no-cache --quiet

.PHONY: lint-packages lint-c-format lint-python lint-shell lint-man
lint: lint-c-format lint-python lint-shell lint-man unique-names tidy

lint-packages: | $(AFTER_DEPS)
	@scripts/install-packages $(LINT_PACKAGES)

lint-c-format: lint-packages
	@clang-format-22 --dry-run -Werror $(C_FILES)

lint-python: lint-packages $(RUFF)
	$(RUFF) format --no-cache --check
	$(RUFF) check --no-cache
	mypy --strict --cache-dir=$(BUILD)/mypy $(TYPED_PYTHON)

lint-shell: lint-packages
	shellcheck $(SHELL_FILES)

lint-man: lint-packages
	mandoc -T lint -W warning docs/man/*.1

# The linker takes a name from the first archive that has it, and does not report a duplicate.
.PHONY: unique-names
unique-names: $(TESTED_ARCHIVES)
	@! nm -g --defined-only $^ | awk 'NF == 3 { print "defined twice:", $$3 }' | sort | uniq -d | grep .

# How many states clang's static analyzer explores in each function. Its own default, 225000, takes
# six times as long.
ANALYZER_MAX_NODES ?= 20000
TIDY_FLAGS = -std=c23 -I. $(DEFINES) \
	-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_MAX_NODES)

.PHONY: tidy
tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: %.c $(BUILD)/obj/%.o .clang-tidy | lint-packages
	@mkdir -p $(@D)
	@clang-tidy-22 --quiet $< -- $(TIDY_FLAGS) 2>$@.log || { cat $@.log; false; }
	@touch $@

# Each benchmark is a script, and they run one at a time. BENCH selects them: BENCH=verify.
BENCH ?= $(basename $(notdir $(wildcard tests/bench/[a-z]*.py)))
bench: $(PROGRAMS) $(TEST_TOOLS)
	@set -e; for name in $(BENCH); do $(TEST_ENV) $(PYTHON) tests/bench/$$name.py; done

include $(wildcard tests/*/build.mk)
