# Third-party clients and servers, installed into $(PEERS). Only installing needs the network.
NPM_INSTALL = npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
PYTHON_SDK_VERSION = 1.28.1
PEER_SCRIPTS = $(patsubst tests/interop/%,$(PEERS)/%,$(wildcard tests/interop/*.mjs))

.PHONY: interop peers node rival-proxies
node: | $(AFTER_DEPS)
	@node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null || \
		{ echo "Node.js 26 or later is required; found: $$(node --version 2>&1)" >&2; false; }

$(PEERS)/package.json: tests/interop/package.json | node
	@mkdir -p $(@D)
	cp $< $@
	cd $(@D) && $(NPM_INSTALL)

# Node.js resolves packages relative to the script.
$(PEERS)/%.mjs: tests/interop/%.mjs
	@mkdir -p $(@D)
	@cp $< $@

$(PEERS)/py/installed: | $(AFTER_DEPS)
	scripts/install-python-package $(@D) mcp $(PYTHON_SDK_VERSION)
	@touch $@

peers: $(PEERS)/package.json $(PEERS)/py/installed $(PEER_SCRIPTS)

# Node.js and Chromium use more CPU time than the end-to-end tests, so fewer run at once.
INTEROP_WORKERS ?= $(shell echo $$(($(JOBS) + 1)))

# GOPATH mode uses Debian's source of golang.org/x/mod, and needs no network.
$(BUILD)/tests/check_tlog: tests/interop/check_tlog.go | $(AFTER_DEPS)
	@scripts/install-packages golang-go golang-golang-x-mod-dev
	GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$(abspath $(BUILD))/go-cache \
		/usr/bin/go build -o $@ $<

interop: peers $(PROGRAMS) $(BUILD)/tests/check_tlog
	$(PYTEST) -n $(INTEROP_WORKERS) tests/interop $(PYTEST_FLAGS)

# Other proxies to benchmark against. If they are missing, the benchmark reports it and continues.
rival-proxies:
	-@test -d $(PEERS)/rivals/node_modules || { mkdir -p $(PEERS)/rivals && \
		$(NPM_INSTALL) --prefix $(PEERS)/rivals mcp-proxy@6.11.8 supergateway@4.5.0; }

bench: $(if $(filter proxy,$(BENCH)),rival-proxies)
