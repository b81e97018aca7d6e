TEST_TOOLS += $(BUILD)/tests/faults.so

# Without CFLAGS: a sanitizer has its own allocator, so fault injection tests skip under one.
$(BUILD)/tests/faults.so: tests/faults/faults.c | check-compiler
	@mkdir -p $(@D)
	$(CC) -std=c23 -O2 $(DEFINES) $(WARNINGS) -shared -fPIC -o $@ $<

test-programs test-e2e: $(BUILD)/tests/faults.so
