CAPTURE_LIBRARIES = libevent_core libevent_extra libcurl libpcre2-8 sqlite3
DEBIAN_PACKAGES += libevent-dev libcurl4-openssl-dev libpcre2-dev libsqlite3-dev ca-certificates \
	curl python3-jsonschema
PROGRAMS += $(BUILD)/ardyn-capture

CAPTURE_ARCHIVE = $(BUILD)/libcapture.a
$(CAPTURE_ARCHIVE): $(call objects,$(filter-out capture/cli/main.c,$(call sources,capture)))

$(BUILD)/ardyn-capture: $(call objects,capture/cli/main.c) $(CAPTURE_ARCHIVE) $(VERIFY_ARCHIVE) \
    $(BUILD)/libformats.a
	$(call link,$(CAPTURE_LIBRARIES) $(VERIFY_LIBRARIES) $(FORMATS_LIBRARIES))
