#include "formats/source/unsupported_formats.h"

#include "formats/source/file_type.h"

struct signature {
	const char *format;
	size_t offset;
	struct bytes magic;
	bool needs_nul; /* `magic` is printable, so a text file could start with it */
};

#define SIGNATURE(format, offset, magic, needs_nul)                                                \
	{format, offset, {magic, sizeof(magic) - 1}, needs_nul}

static const struct signature signatures[] = {
    SIGNATURE("7z", 0, "7z\xBC\xAF\x27\x1C", false),
    SIGNATURE("RAR", 0, "Rar!\x1A\x07", false),
    SIGNATURE("multi-volume zip", 0, "PK\7\10", false),
    SIGNATURE("multi-volume zip", 0, "PK00PK", false),
    SIGNATURE("CAB", 0, "MSCF\0\0\0\0", false),
    SIGNATURE("WIM", 0, "MSWIM\0\0", false),
    SIGNATURE("xar", 0, "xar!\0", false),
    SIGNATURE("ar", 0, "!<arch>\n", false),
    SIGNATURE("cpio", 0, "07070", true),
    SIGNATURE("cpio", 0, "\xC7\x71", true),
    SIGNATURE("cpio", 0, "\x71\xC7", true),
    SIGNATURE("RPM", 0, "\xED\xAB\xEE\xDB", false),
    SIGNATURE("SquashFS", 0, "hsqs", true),
    SIGNATURE("LHA", 2, "-lh", true),
    SIGNATURE("ARJ", 0, "\x60\xEA", true),
    SIGNATURE("ZPAQ", 0, "7kSt\xA0\x31", false),
    SIGNATURE("StuffIt", 0, "StuffIt", true),
    SIGNATURE("Apple Archive", 0, "AA01", true),
    SIGNATURE("Apple Archive", 0, "pbz", true),
    SIGNATURE("git bundle", 0, "# v2 git bundle\n", false),
    SIGNATURE("git bundle", 0, "# v3 git bundle\n", false),
    /* The block magic, after "BZh" and the block size. */
    SIGNATURE("bzip2", 4, "1AY&SY", false),
    SIGNATURE("bzip2", 4, "\x17\x72\x45\x38\x50\x90", false),
    SIGNATURE("bzip3", 0, "BZ3v1", false),
    SIGNATURE("LZ4", 0, "\x04\x22\x4D\x18", false),
    SIGNATURE("LZ4", 0, "\x02\x21\x4C\x18", false),
    SIGNATURE("lzip", 0, "LZIP", true),
    SIGNATURE("LZMA", 0, "\x5D\0\0", false),
    SIGNATURE("lzop", 0, "\x89LZO\0", false),
    SIGNATURE("lrzip", 0, "LRZI", true),
    SIGNATURE("LZFSE", 0, "bvx", true),
    SIGNATURE("compress", 0, "\x1F\x9D", false),
    SIGNATURE("Snappy", 0, "\xFF\6\0\0", false),
    SIGNATURE("age", 0, "age-encryption.org/", false),
    SIGNATURE("age", 0, "-----BEGIN AGE ENCRYPTED FILE-----", false),
    SIGNATURE("OpenPGP", 0, "-----BEGIN PGP MESSAGE-----", false),
    SIGNATURE("openssl enc", 0, "Salted__", false),
    /* What remains after one layer of a supported compression is removed. */
    SIGNATURE("nested gzip", 0, "\x1F\x8B", false),
    SIGNATURE("nested xz", 0, "\xFD\x37zXZ\0", false),
    SIGNATURE("nested zstd", 0, "\x28\xB5\x2F\xFD", false),
    SIGNATURE("nested zstd", 1, "\x2A\x4D\x18", true),
};

const char *
unsupported_detect_by_signature(struct bytes prefix)
{
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		const struct signature *signature = &signatures[i];

		if (prefix.len <= signature->offset ||
		    !bytes_starts_with(bytes_skip(prefix, signature->offset), signature->magic))
			continue;
		if (!signature->needs_nul || memchr(prefix.ptr, '\0', prefix.len))
			return signature->format;
	}
	return nullptr;
}

const char *
unsupported_detect_by_extension(struct bytes path)
{
	static const struct {
		const char *extension, *format;
	} extensions[] = {
	    {".7z", "7z"},
	    {".7z.001", "7z"},
	    {".rar", "RAR"},
	    {".cab", "CAB"},
	    {".wim", "WIM"},
	    {".xar", "xar"},
	    {".cpio", "cpio"},
	    {".iso", "ISO 9660"},
	    {".dmg", "disk image"},
	    {".vhd", "disk image"},
	    {".vhdx", "disk image"},
	    {".squashfs", "SquashFS"},
	    {".lha", "LHA"},
	    {".lzh", "LHA"},
	    {".arj", "ARJ"},
	    {".zpaq", "ZPAQ"},
	    {".sitx", "StuffIt"},
	    {".zipx", "zipx"},
	    {".z01", "multi-volume zip"},
	    {".bz2", "bzip2"},
	    {".tbz", "bzip2"},
	    {".tbz2", "bzip2"},
	    {".bz3", "bzip3"},
	    {".lz4", "LZ4"},
	    {".lz", "lzip"},
	    {".tlz", "lzip"},
	    {".lzma", "LZMA"},
	    {".lzo", "lzop"},
	    {".lrz", "lrzip"},
	    {".z", "compress"},
	    {".taz", "compress"},
	    {".br", "Brotli"},
	    {".sz", "Snappy"},
	    {".snappy", "Snappy"},
	    {".zz", "zlib"},
	    {".zlib", "zlib"},
	    {".deflate", "deflate"},
	    {".age", "age"},
	    {".gpg", "OpenPGP"},
	    {".pgp", "OpenPGP"},
	    {".enc", "encrypted"},
	};
	struct bytes name = file_name_get_base(path);

	if (file_name_is_apple_double(name))
		return nullptr;
	name = file_name_strip_supported_compression(name);
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (bytes_ends_with_nocase(name, extensions[i].extension))
			return extensions[i].format;
	return nullptr;
}
