VERIFY_ARCHIVE = $(BUILD)/libverify.a
VERIFY_LIBRARIES = $(FORMATS_LIBRARIES) libseccomp
DEBIAN_PACKAGES += libseccomp-dev
PROGRAMS += $(BUILD)/ardyn-verify

$(VERIFY_ARCHIVE): $(call objects,$(filter-out %/main.c,$(call sources,verify)))

$(BUILD)/ardyn-verify: $(call objects,verify/cli/main.c) $(VERIFY_ARCHIVE) $(BUILD)/libformats.a
	$(call link,$(VERIFY_LIBRARIES))
