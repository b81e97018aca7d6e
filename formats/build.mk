FORMATS_LIBRARIES = libsodium jansson libcrypto zlib liblzma libzstd libarchive
DEBIAN_PACKAGES += libsodium-dev libjansson-dev libssl-dev zlib1g-dev liblzma-dev libzstd-dev \
	libarchive-dev

$(BUILD)/libformats.a: $(call objects,$(call sources,formats))
