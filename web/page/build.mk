# The evidence explorer as one HTML file.
ESBUILD_VERSION = 0.28.2
ESBUILD = $(PEERS)/esbuild-$(ESBUILD_VERSION)/node_modules/.bin/esbuild
PAGE_SOURCES = $(shell find web/page web/runtime -name '*.js' -o -name '*.css' -o -name '*.html')

$(ESBUILD): | node
	$(NPM_INSTALL) --prefix $(PEERS)/esbuild-$(ESBUILD_VERSION) esbuild@$(ESBUILD_VERSION)

$(WEB)/ardyn-verify.html: $(WEB)/explorer.wasm $(WEB_LICENSES) $(PAGE_SOURCES) | $(ESBUILD)
	node web/page/assemble.js $(ESBUILD) $< $(WEB_LICENSES) $@

# The tests run each browser in a network namespace, whose loopback interface `ip` enables.
.PHONY: page-browsers
page-browsers: browser
	@scripts/install-packages firefox-esr iproute2

deps-web: $(ESBUILD)
web: $(WEB)/ardyn-verify.html
test-web: page-browsers
