# Each top-level directory adds its programs, libraries and Debian packages in its own build.mk.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian's interpreter, which sees the packages that `make deps` installs.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(JOBS))

# WERROR=1 makes every compiler warning an error, as in CI.
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wcast-qual -Wwrite-strings -Wmissing-prototypes \
	-Wstrict-prototypes -Wformat=2 -Wvla -Wundef $(if $(WERROR),-Werror)
# The deprecated SHA256_Init() family loads no OpenSSL provider, which saves 1 ms at each start.
DEFINES = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DOPENSSL_API_COMPAT=0x10101000L
HARDENING ?= -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection
ALL_CFLAGS = -std=c23 -I. -pthread -fPIE $(DEFINES) $(WARNINGS) $(HARDENING) \
	-ffile-prefix-map=$(CURDIR)=. $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -pie -Wl,-z,relro,-z,now,--as-needed $(CFLAGS) $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
# Expanded only when a recipe runs, so that `make deps all` finds the newly installed libraries.
libraries = $(or $(shell $(PKG_CONFIG) --libs $(1)),\
	$(error One of these libraries is missing: $(1). On Debian, run `make deps`)) -lm
link = $(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^) $(call libraries,$(1))

PROGRAMS :=
DEBIAN_PACKAGES := libc6-dev pkg-config

.PHONY: all programs deps check-compiler completions demo clean
.DELETE_ON_ERROR:
.SECONDARY:
all: programs

include formats/build.mk verify/build.mk $(wildcard audit/build.mk)
# `make OFFLINE=1 ...` omits ardyn-capture and the tests, and so needs none of their libraries.
ifndef OFFLINE
include capture/build.mk tests/build.mk
endif
include packaging/build.mk $(if $(OFFLINE),,web/build.mk)

programs: $(PROGRAMS)

deps:
	@scripts/install-packages $(DEBIAN_PACKAGES)

# With `deps` among the goals, no other recipe starts until the packages are installed.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

check-compiler: | $(AFTER_DEPS)
	@scripts/check-compiler $(CC)

$(BUILD)/obj/%.o: %.c | check-compiler
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcsD $@ $^

# Regenerates the completions and the man pages' option lists. Run it when an option table changes.
# The results are committed, so that installing needs no Python.
completions: $(PROGRAMS)
	$(PYTHON) -B completions/generate.py . $^

demo: $(PROGRAMS)
	@PATH="$(abspath $(BUILD)):$$PATH" PYTHON=$(PYTHON) scripts/demo $(BUILD)/demo

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
