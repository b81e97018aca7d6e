.PHONY: test-packages
test-packages: | $(AFTER_DEPS)
	@scripts/install-packages dpkg-dev binutils
	$(PYTEST) tests/packaging $(PYTEST_FLAGS)
