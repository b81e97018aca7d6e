# The module behind the explorer page. Except for its exports, it also builds natively for its tests.
EXPLORER_SOURCES = $(call sources,web/explorer)
EXPLORER_LDFLAGS = -mexec-model=reactor -Wl,--wrap=engine_run \
	-Wl,--export=explorer_reserve_command_line,--export=explorer_execute

$(WEB)/explorer.wasm: $(call web_objects,$(EXPLORER_SOURCES)) $(WEB_RUNTIME)
	$(call web_link,$(EXPLORER_LDFLAGS))

web: $(WEB)/explorer.wasm

$(BUILD)/libexplorer.a: $(call objects,$(filter-out %/exports.c,$(EXPLORER_SOURCES)))

EXPLORER_ARCHIVES = $(BUILD)/libexplorer.a $(AUDIT_ARCHIVE) $(VERIFY_ARCHIVE) $(BUILD)/libformats.a

$(BUILD)/tests/unit/web/%: $(BUILD)/obj/tests/unit/web/%.o $(EXPLORER_ARCHIVES)
	@mkdir -p $(@D)
	$(call link,cmocka $(VERIFY_LIBRARIES) libpcre2-8)

explorer_SEEDS = fixtures/cases
$(BUILD)/fuzz-explorer: $(call objects,tests/fuzz/explorer.c) $(SMALL_UNIT_OBJECTS) $(EXPLORER_ARCHIVES)
	$(call link,$(VERIFY_LIBRARIES) libpcre2-8) -fsanitize=fuzzer

bench: $(if $(filter explorer,$(BENCH)),bench-explorer)

.PHONY: bench-explorer
bench-explorer: deps-web browser
	@$(MAKE) $(WEB)/explorer.wasm
