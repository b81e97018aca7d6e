# An empty program linked with the verifier's libraries: the baseline for start-up time.
$(BUILD)/tests/empty: $(BUILD)/ardyn-verify
	@mkdir -p $(@D)
	echo 'int main(void) { return 0; }' | $(CC) -x c - $(ALL_LDFLAGS) -o $@ \
		-Wl,--no-as-needed $(call libraries,$(VERIFY_LIBRARIES))

bench: $(BUILD)/tests/empty
