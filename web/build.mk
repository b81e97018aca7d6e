# The WebAssembly build: `make deps-web web`. No native goal depends on anything here.
WEB = $(BUILD)/web
WEB_CC ?= clang-22
WEB_AR ?= llvm-ar-22
WEB_PACKAGES = clang-22 lld-22 llvm-22 wasi-libc libclang-rt-22-dev-wasm32 dpkg-dev
WEB_TARGET_FLAGS = --target=wasm32-wasi -Wno-deprecated -O2 -msimd128

include web/libraries/build.mk

.PHONY: deps-web web web-toolchain test-web

deps-web: | $(AFTER_DEPS)
	@scripts/install-packages $(WEB_PACKAGES)
	@web/libraries/fetch-sources $(WEB_SOURCES) $(WEB_SOURCE_PACKAGES)

web-toolchain: | $(filter deps-web,$(MAKECMDGOALS))
	@echo '#include <wasi/api.h>' | $(WEB_CC) $(WEB_TARGET_FLAGS) -fsyntax-only -x c - || \
		{ echo '$(WEB_CC) cannot compile for WASI. On Debian, run `make deps-web`' >&2; false; }

# Each of these has a replacement of the same name in web/platform.
WEB_REPLACED_SOURCES = audit/commands/tz_database.c formats/os/huge_pages.c \
	verify/cli/parallel_executor.c verify/cli/seccomp.c
WEB_CPPFLAGS = -std=c23 -Iweb/platform/include -I. -D_GNU_SOURCE -DUSE_SODIUM_SHA256 \
	$(WEB_LIBRARY_INCLUDES)
# ssize_t has 32 bits here, so every byte count that is returned as one would be reported.
WEB_WARNINGS = $(WARNINGS) -Wno-sign-conversion -Wno-error=shorten-64-to-32
web_objects = $(patsubst %.c,$(WEB)/obj/%.o,$(1))

$(WEB)/obj/%.o: %.c $(WEB_LIBRARY_HEADERS) | web-toolchain
	@mkdir -p $(@D)
	$(WEB_CC) $(WEB_TARGET_FLAGS) $(WEB_CPPFLAGS) $(WEB_WARNINGS) -MMD -MP -c -o $@ $<

$(WEB)/libardyn.a: $(call web_objects,$(filter-out %/main.c $(WEB_REPLACED_SOURCES),\
		$(call sources,formats verify audit)))
	@rm -f $@
	@$(WEB_AR) qcsD $@ $^

# What every module links. The platform's objects come first, because they override parts of libc.
WEB_RUNTIME = $(call web_objects,$(call sources,web/platform)) $(WEB)/libardyn.a \
	$(WEB_LIBRARY_ARCHIVE)
WEB_WRAPPED_FUNCTIONS = access digest_compute_parts fstat fstatat lstat source_open_files stat \
	strerror
# With the stack first in memory, an overflow traps instead of overwriting data.
WEB_LDFLAGS = -Wl,--stack-first,-z,stack-size=8388608,--max-memory=4294967296,--strip-all \
	$(WEB_WRAPPED_FUNCTIONS:%=-Wl,--wrap=%)
# Links a module from the rule's prerequisites. $(1) has further flags. clang would run any
# wasm-opt on PATH, which would make the output depend on the machine.
web_link = mkdir -p $(@D) && $(WEB_CC) $(WEB_TARGET_FLAGS) --no-wasm-opt $(WEB_LDFLAGS) $(1) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^)

# The notices of the libraries, and of the C library and compiler runtime that every module links.
WEB_LICENSES = $(WEB)/THIRD_PARTY_LICENSES.txt
$(WEB_LICENSES): $(WEB_LIBRARY_HEADERS)
	@mkdir -p $(@D)
	@web/libraries/print-licenses $(addprefix $(WEB_SOURCES)/,$(WEB_SOURCE_PACKAGES)) >$@

bench: $(if $(filter webassembly,$(BENCH)),bench-web)

.PHONY: bench-web
bench-web: deps-web
	@$(MAKE) $(NPM_ARCHIVE)

test-web: web $(PROGRAMS) $(BUILD)/tests/tools/make_evidence
	$(PYTEST) -n $(INTEROP_WORKERS) tests/web $(PYTEST_FLAGS)

include web/lint.mk web/npm/build.mk $(wildcard web/explorer/build.mk web/page/build.mk)
-include $(shell find $(WEB)/obj -name '*.d' 2>/dev/null)
