# The third-party libraries, compiled from Debian's source packages into one archive. Only the files
# that the programs link are compiled, and the headers in config/ replace the `configure` scripts.
WEB_SOURCE_PACKAGES = bzip2 jansson libarchive libsodium libzstd pcre2 xz-utils zlib
WEB_SOURCES = $(PEERS)/sources
# The directory is named after everything that determines its content, so checkouts can share it.
WEB_LIBRARY_DIRECTORY := $(PEERS)/web-libraries/$(shell { echo '$(WEB_CC) $(WEB_TARGET_FLAGS)'; \
	cat web/libraries/build.mk web/libraries/config/*; } | sha256sum | cut -c 1-16)
WEB_LIBRARY_ARCHIVE = $(WEB_LIBRARY_DIRECTORY)/libraries.a
WEB_LIBRARY_HEADERS = $(WEB_LIBRARY_DIRECTORY)/include/installed
WEB_LIBRARY_INCLUDES = $(addprefix -isystem ,$(WEB_LIBRARY_DIRECTORY)/include \
	$(addprefix $(WEB_SOURCES)/,bzip2 jansson/src libarchive/libarchive \
	libsodium/src/libsodium/include libzstd/lib xz-utils/src/liblzma/api zlib))

bzip2_FILES = $(addprefix bzip2/,bzlib crctable decompress huffman randtable compress blocksort)
bzip2_FLAGS = -DBZ_NO_STDIO

jansson_FILES = $(addprefix jansson/src/,dump error hashtable hashtable_seed load memory \
	pack_unpack strbuffer strconv utf value)
# formats/base/utf8.c also defines utf8_encode.
jansson_FLAGS = -DHAVE_CONFIG_H -Dutf8_encode=jansson_utf8_encode

libarchive_FILES = $(addprefix libarchive/libarchive/archive_,acl check_magic cryptor entry \
	entry_sparse entry_xattr hmac options ppmd8 random rb read read_set_options \
	read_support_format_tar read_support_format_zip read_add_passphrase \
	string string_sprintf util virtual write write_add_filter_gzip write_open_fd \
	write_set_format write_set_format_pax write_set_format_ustar write_set_format_zip \
	write_set_options write_set_passphrase)
libarchive_FLAGS = -DPLATFORM_CONFIG_H='"libarchive.h"' -D_GNU_SOURCE

libsodium_FILES = $(addprefix libsodium/src/libsodium/,crypto_core/ed25519/ref10/ed25519_ref10 \
	crypto_hash/sha256/cp/hash_sha256_cp crypto_hash/sha512/cp/hash_sha512_cp \
	crypto_shorthash/crypto_shorthash crypto_shorthash/siphash24/ref/shorthash_siphash24_ref \
	crypto_sign/crypto_sign crypto_sign/ed25519/ref10/open crypto_verify/sodium/verify \
	crypto_sign/ed25519/ref10/sign randombytes/randombytes \
	randombytes/sysrandom/randombytes_sysrandom sodium/codecs sodium/utils)
libsodium_FLAGS = -D_WASI_EMULATED_SIGNAL -DCONFIGURED -DNATIVE_LITTLE_ENDIAN -DHAVE_INLINE_ASM -D_GNU_SOURCE \
	-I$(WEB_SOURCES)/libsodium/src/libsodium/include/sodium -I$(WEB_LIBRARY_DIRECTORY)/include/sodium

libzstd_FILES = $(addprefix libzstd/lib/,common/entropy_common common/error_private \
	common/fse_decompress common/xxhash common/zstd_common decompress/huf_decompress \
	decompress/zstd_ddict decompress/zstd_decompress decompress/zstd_decompress_block)
libzstd_FLAGS = -DZSTD_LEGACY_SUPPORT=0 -DZSTD_TRACE=0

pcre2_FILES = $(addprefix pcre2/src/pcre2_,auto_possess compile context dfa_match error extuni \
	find_bracket jit_compile match match_data newline ord2utf pattern_info script_run string_utils \
	study tables ucd valid_utf xclass chartables)
pcre2_FLAGS = -DHAVE_CONFIG_H -DHAVE_MEMMOVE -DSUPPORT_UNICODE -DSUPPORT_PCRE2_8 \
	-DPCRE2_CODE_UNIT_WIDTH=8 -I$(WEB_LIBRARY_DIRECTORY)/pcre2 -I$(WEB_SOURCES)/pcre2/src

xz-utils_FILES = $(addprefix xz-utils/src/liblzma/,check/check check/crc32_fast check/crc32_table \
	check/crc64_fast check/crc64_table check/sha256 common/alone_decoder common/block_decoder \
	common/block_header_decoder common/block_util common/common common/filter_common \
	common/filter_decoder common/filter_flags_decoder common/index_hash common/stream_decoder \
	common/stream_flags_common common/stream_flags_decoder common/vli_decoder common/vli_size \
	delta/delta_common delta/delta_decoder lz/lz_decoder lzma/lzma2_decoder lzma/lzma_decoder \
	simple/arm simple/arm64 simple/armthumb simple/ia64 simple/powerpc simple/simple_coder \
	simple/simple_decoder simple/sparc simple/x86)
xz-utils_FLAGS = -include web/libraries/config/liblzma.h -I$(WEB_SOURCES)/xz-utils/src/common \
	$(addprefix -I$(WEB_SOURCES)/xz-utils/src/liblzma/,check common delta lz lzma rangecoder simple)

zlib_FILES = $(addprefix zlib/,adler32 crc32 deflate inffast inflate inftrees trees zutil)
zlib_FLAGS = -DHAVE_UNISTD_H

$(WEB_LIBRARY_HEADERS): | web-toolchain
	@web/libraries/fetch-sources $(WEB_SOURCES) $(WEB_SOURCE_PACKAGES)
	@mkdir -p $(@D)/sodium $(@D)/../pcre2
	@sed -e 's/@json_inline@/inline/; s/@json_have_long_long@/1/; s/@json_have_[a-z_]*@/0/' \
		$(WEB_SOURCES)/jansson/src/jansson_config.h.in >$(@D)/jansson_config.h
	@sed -e 's/@SODIUM_LIBRARY_MINIMAL_DEF@//; s/@[A-Z_]*@/0/' \
		$(WEB_SOURCES)/libsodium/src/libsodium/include/sodium/version.h.in >$(@D)/sodium/version.h
	@cp $(WEB_SOURCES)/libsodium/src/libsodium/include/sodium/export.h $(@D)/sodium
	@cp $(WEB_SOURCES)/pcre2/src/pcre2.h.generic $(@D)/pcre2.h
	@cp $(WEB_SOURCES)/pcre2/src/config.h.generic $(@D)/../pcre2/config.h
	@touch $@

# The source is not a prerequisite, because it does not exist until the headers' recipe has run.
$(WEB_LIBRARY_DIRECTORY)/obj/%.o: | $(WEB_LIBRARY_HEADERS)
	@mkdir -p $(@D)
	$(WEB_CC) $(WEB_TARGET_FLAGS) -std=gnu11 -w -DNDEBUG -ffile-prefix-map=$(WEB_SOURCES)/= \
		-Iweb/libraries/config $($(firstword $(subst /, ,$*))_FLAGS) $(WEB_LIBRARY_INCLUDES) \
		-c -o $@ -x c $(WEB_SOURCES)/$*.c$(if $(filter %_chartables,$*),.dist)

$(WEB_LIBRARY_ARCHIVE): $(patsubst %,$(WEB_LIBRARY_DIRECTORY)/obj/%.o,\
		$(foreach package,$(WEB_SOURCE_PACKAGES),$($(package)_FILES)))
	@rm -f $@
	@$(WEB_AR) qcsD $@ $^
