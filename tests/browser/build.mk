# Chromium, Playwright and the TypeScript checker for the pages' scripts, for `make interop`.
$(PEERS)/browser/package.json: tests/browser/package.json | node
	@mkdir -p $(@D)
	cp $< $@
	cd $(@D) && $(NPM_INSTALL)

.PHONY: browser
browser: $(PEERS)/browser/package.json
	@command -v chromium >/dev/null || scripts/install-packages chromium

interop: browser
