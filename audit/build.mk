AUDIT_ARCHIVE = $(BUILD)/libaudit.a
PROGRAMS += $(BUILD)/ardyn-audit
DEBIAN_PACKAGES += libpcre2-dev tzdata

$(AUDIT_ARCHIVE): $(call objects,$(filter-out %/main.c,$(call sources,audit)))

$(BUILD)/ardyn-audit: $(call objects,audit/cli/main.c) $(AUDIT_ARCHIVE) $(VERIFY_ARCHIVE) \
		$(BUILD)/libformats.a
	$(call link,$(VERIFY_LIBRARIES) libpcre2-8)
