# `make lint-web`: the checks of `make lint` for web/, and a type check and a linter for JavaScript.
WEB_TOOLS = $(PEERS)/web/node_modules
WEB_C_FILES = $(shell find web -name '*.[ch]')
SHELL_FILES += web/libraries/fetch-sources web/libraries/print-licenses

$(PEERS)/web/package.json: web/package.json | node
	@mkdir -p $(@D)
	cp $< $@
	cd $(@D) && $(NPM_INSTALL)

# Debian 12 has no actionlint. tests/web runs it on action.yml and on the workflows of docs/ci.md.
ACTIONLINT_VERSION = 1.7.12
$(PEERS)/actionlint/bin/actionlint:
	@scripts/install-packages shellcheck
	@if command -v micromamba >/dev/null; then \
		scripts/install-python-package $(PEERS)/actionlint actionlint $(ACTIONLINT_VERSION); fi

test-web: $(PEERS)/web/package.json $(PEERS)/actionlint/bin/actionlint

.PHONY: lint-web lint-web-c lint-javascript format-web
lint-web: lint-web-c lint-javascript

format: format-web
format-web:
	@clang-format-22 -i $(WEB_C_FILES)

lint-web-c: $(patsubst %.c,$(WEB)/tidy/%.ok,$(filter %.c,$(WEB_C_FILES))) | lint-packages
	@clang-format-22 --dry-run -Werror $(WEB_C_FILES)

$(WEB)/tidy/%.ok: %.c $(WEB)/obj/%.o .clang-tidy | lint-packages
	@mkdir -p $(@D)
	@clang-tidy-22 --quiet $< -- $(WEB_TARGET_FLAGS) $(WEB_CPPFLAGS) -Xclang -analyzer-config \
		-Xclang max-nodes=$(ANALYZER_MAX_NODES) 2>$@.log || { cat $@.log; false; }
	@touch $@

# The scripts for Node.js have their own configuration, so that the page cannot use Node.js's API.
lint-javascript: $(PEERS)/web/package.json
	@mkdir -p $(WEB)
	@sed 's|@WEB@|$(CURDIR)/web|g; s|@PEERS@|$(abspath $(PEERS))|g' web/tsconfig.node.json.in \
		>$(WEB)/tsconfig.node.json
	$(WEB_TOOLS)/.bin/tsc -p web/tsconfig.json
	$(WEB_TOOLS)/.bin/tsc -p $(WEB)/tsconfig.node.json
	$(WEB_TOOLS)/.bin/oxlint --deny-warnings -c web/.oxlintrc.json web
