# `make fuzz` runs each target for FUZZ_SECONDS; FUZZ selects targets. `make fuzz-replay` runs the
# seeds, and then a few thousand mutations of them from a fixed seed.
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS)

# A target's seeds are in tests/fuzz/seeds/NAME, and in the directories that NAME_SEEDS lists.
evidence_SEEDS = fixtures/cases
json_SEEDS = fixtures/client-configs
log_tail_SEEDS = fixtures/ledger-0.3.0/store

.PHONY: fuzz fuzz-replay fuzz-run
fuzz: clang
	@$(MAKE) -s BUILD=$(BUILD)/fuzz CC=clang-22 HARDENING= \
		CFLAGS='$(ASAN_CFLAGS) -fsanitize=fuzzer-no-link' fuzz-run

fuzz-replay: clang
	+@$(ASAN_MAKE) fuzz-run FUZZ_FLAGS='-seed=1 -runs=3000' FUZZ_CORPUS=replay

FUZZ_CORPUS = corpus
fuzz-run: $(addprefix fuzz-run-,$(FUZZ))

fuzz-run-%: $(BUILD)/fuzz-%
	@rm -rf $(BUILD)/replay/$* && mkdir -p $(BUILD)/$(FUZZ_CORPUS)/$*
	@$< $(FUZZ_FLAGS) -max_len=16384 -timeout=25 -artifact_prefix=$(BUILD)/$*- -close_fd_mask=3 \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(BUILD)/$(FUZZ_CORPUS)/$* \
		$(wildcard tests/fuzz/seeds/$*) $($*_SEEDS) 2>$(BUILD)/$*.log || \
		{ tail -n 60 $(BUILD)/$*.log; false; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

$(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(SMALL_UNIT_OBJECTS) $(TESTED_ARCHIVES)
	$(call link,$(TESTED_LIBRARIES)) -fsanitize=fuzzer
