# The npm package. $(WEB) is its root, so the programs in $(WEB)/bin run without being installed.
NPM_COPIED_FILES = $(patsubst web/%,$(WEB)/%,$(wildcard web/runtime/*.js web/npm/*.js web/npm/*.d.ts))
NPM_FILES = $(NPM_COPIED_FILES) $(WEB_LICENSES) $(addprefix $(WEB)/,package.json README.md \
	bin/ardyn-verify bin/ardyn-audit lib/ardyn-verify.wasm lib/ardyn-audit.wasm)
NPM_ARCHIVE = $(WEB)/ardyn-offline-$(VERSION).tgz

$(WEB)/lib/ardyn-%.wasm: $(WEB)/obj/%/cli/main.o $(WEB_RUNTIME)
	$(call web_link)

$(NPM_COPIED_FILES): $(WEB)/%: web/%
	@install -D -m 644 $< $@

$(WEB)/bin/%: web/npm/bin/%
	@install -D -m 755 $< $@

$(WEB)/README.md: docs/webassembly.md
	@install -D -m 644 $< $@

$(WEB)/package.json: web/npm/package.json formats/base/program.h
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< >$@

# npm gives every member the same time, but packs whatever an earlier build left, with its mode.
$(NPM_ARCHIVE): $(NPM_FILES) | node
	@rm -f $(filter-out $^,$(wildcard $(addprefix $(WEB)/,bin/* lib/* npm/* runtime/*)))
	@chmod 644 $(filter-out $(WEB)/bin/%,$^)
	@cd $(WEB) && npm pack --offline --silent >/dev/null

web: $(NPM_ARCHIVE)
