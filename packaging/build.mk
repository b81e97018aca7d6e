PREFIX ?= /usr/local
# Debian's zsh and fish search different directories for packages and for local installs.
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
VERSION := $(shell sed -n 's/^.define PROGRAM_VERSION "\(.*\)"/\1/p' formats/base/program.h)
# The timestamp in archives and packages. In an unpacked archive it is every file's mtime.
SOURCE_DATE_EPOCH ?= $(shell { test -e .git && git log -1 --format=%ct || stat -c %Y Makefile; } 2>/dev/null)

# INSTALLED selects the programs: `make install INSTALLED=ardyn-verify`.
INSTALLED ?= $(notdir $(PROGRAMS))
SHARE = $(DESTDIR)$(PREFIX)/share

# Runs $(1) with the mode, source and destination of each file.
for_each_installed_file = set -e; for name in $(INSTALLED); do \
		$(1) 755 "$(BUILD)/$$name" "$(DESTDIR)$(PREFIX)/bin/$$name"; \
		$(1) 644 "completions/$$name.bash" "$(SHARE)/bash-completion/completions/$$name"; \
		$(1) 644 "completions/$$name.zsh" "$(DESTDIR)$(ZSH_COMPLETIONS)/_$$name"; \
		$(1) 644 "completions/$$name.fish" "$(SHARE)/fish/vendor_completions.d/$$name.fish"; \
		for page in docs/man/$$name*.1; do \
			$(1) 644 "$$page" "$(SHARE)/man/man1/$${page\#\#*/}"; \
		done; \
	done

.PHONY: install uninstall dist deb
install: $(addprefix $(BUILD)/,$(INSTALLED))
	@$(call for_each_installed_file,install -D -m)
	@echo "Installed $(INSTALLED) in $(DESTDIR)$(PREFIX)/bin"

uninstall:
	@remove() { rm -f "$$3"; }; $(call for_each_installed_file,remove)

DIST = ardyn-$(VERSION)
DIST_PATHS = .ci .clang-format .clang-tidy .gitattributes .gitignore $(wildcard *.md) Makefile action.yml ruff.toml \
	audit capture completions docs fixtures formats packaging scripts tests verify web

# In a checkout, only tracked files are included, so that no untracked key or store is published.
dist:
	@mkdir -p $(BUILD)
	@if test -e .git; then git ls-files -z $(DIST_PATHS); else find $(DIST_PATHS) -type f -print0; fi \
		| LC_ALL=C sort -z | tar --null -T - --transform 's,^,$(DIST)/,' --owner=0 --group=0 \
		--numeric-owner --mode=u=rwX,go=rX --mtime=@$(SOURCE_DATE_EPOCH) -I 'gzip -9n' \
		-cf $(BUILD)/$(DIST).tar.gz
	@echo $(BUILD)/$(DIST).tar.gz

MAINTAINER ?= Ardyn receipt toolkit maintainers <root@localhost>
make_deb = MAKE='$(MAKE)' MAINTAINER='$(MAINTAINER)' SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) \
	packaging/make-deb $(BUILD) $(VERSION)

deb: $(PROGRAMS)
	@scripts/install-packages dpkg-dev
	+@$(make_deb) ardyn-offline ardyn-verify ardyn-audit
ifndef OFFLINE
	+@$(make_deb) ardyn-capture ardyn-capture
endif
