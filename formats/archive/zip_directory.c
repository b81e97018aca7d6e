#include "formats/archive/zip_directory.h"

/* The fixed parts of the records of PKWARE's APPNOTE, section 4.3. */
constexpr int LOCAL_BYTES = 30;
constexpr int CENTRAL_BYTES = 46;
constexpr int END_BYTES = 22;
constexpr int END64_BYTES = 56;
constexpr int LOCATOR_BYTES = 20;
constexpr int DESCRIPTOR_MAX_BYTES = 24;
constexpr int FIELD_MAX_BYTES = 0xFFFF;
constexpr int FIELD_ZIP64 = 0x0001;
constexpr int FIELD_UNICODE_PATH = 0x7075;
constexpr int UNICODE_PATH_OFFSET = 5; /* after a version and a checksum */

constexpr unsigned FLAG_ENCRYPTED = 1;

struct directory_extent {
	uint64_t count, offset, size;
};

/* Buffers for a header with its name and extra field. */
struct header_buffers {
	uint8_t central[CENTRAL_BYTES + 2 * FIELD_MAX_BYTES];
	uint8_t local[LOCAL_BYTES + FIELD_MAX_BYTES];
};

static uint64_t
read_le(const uint8_t *data, size_t len)
{
	uint64_t number = 0;

	while (len-- > 0)
		number = number << 8 | data[len];
	return number;
}

static bool
fail_corrupt(struct error *err, const char *cause)
{
	return FAIL(err, "truncated or corrupt zip archive (%s)", cause);
}

/* Updates *extent and *end_offset from the zip64 end record, if the zip has one. */
static bool
read_zip64_end_record(struct input *input, uint64_t *end_offset, struct directory_extent *extent,
                      struct error *err)
{
	uint8_t locator[LOCATOR_BYTES], end[END64_BYTES];

	if (*end_offset < LOCATOR_BYTES + END64_BYTES)
		return true;
	if (!input_read_at(input, *end_offset - LOCATOR_BYTES, locator, sizeof(locator), err))
		return false;
	if (memcmp(locator, "PK\6\7", 4) != 0)
		return true;
	*end_offset = read_le(locator + 8, 8);
	if (!input_read_at(input, *end_offset, end, sizeof(end), err) ||
	    memcmp(end, "PK\6\6", 4) != 0)
		return fail_corrupt(err, "missing zip64 end record");
	*extent = (struct directory_extent){read_le(end + 32, 8), read_le(end + 48, 8),
	                                    read_le(end + 40, 8)};
	return true;
}

static bool
is_all_zeros(const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (data[i] != 0)
			return false;
	return true;
}

static bool
find_extent(struct input *input, uint8_t *tail, struct directory_extent *extent, struct error *err)
{
	size_t len = input->size < END_BYTES + FIELD_MAX_BYTES ? (size_t)input->size
	                                                       : END_BYTES + FIELD_MAX_BYTES;
	size_t distance = END_BYTES; /* from the start of the record to the end of the file */

	if (!input_read_at(input, input->size - len, tail, len, err))
		return false;
	while (distance <= len && memcmp(tail + len - distance, "PK\5\6", 4) != 0)
		distance++;
	if (distance > len)
		return fail_corrupt(err, "missing central directory");
	const uint8_t *end = tail + len - distance;
	uint64_t end_offset = input->size - distance;
	size_t record_len = END_BYTES + (size_t)read_le(end + 20, 2);

	/* bsdtar pads its output with zeros when it writes to a pipe. */
	if (record_len > distance || !is_all_zeros(end + record_len, distance - record_len))
		return fail_corrupt(err, "the end record is not at the end of the file");
	/* The number of this volume. 0xFFFF defers to the zip64 record. */
	if (read_le(end + 4, 2) != 0 && read_le(end + 4, 2) != UINT16_MAX)
		return FAIL(
		    err, "a multi-volume zip is unsupported; extract it, and pass the directory");
	*extent = (struct directory_extent){read_le(end + 10, 2), read_le(end + 16, 4),
	                                    read_le(end + 12, 4)};
	if (!read_zip64_end_record(input, &end_offset, extent, err))
		return false;
	return (extent->offset <= end_offset && end_offset - extent->offset == extent->size) ||
	       fail_corrupt(err, "wrong central directory offset or size");
}

/* Returns the content of the field `id` in `extra`, or NO_BYTES. */
static struct bytes
find_field(struct bytes extra, unsigned id)
{
	for (size_t len; extra.len >= 4; extra = bytes_skip(extra, 4 + len)) {
		const uint8_t *field = (const uint8_t *)extra.ptr;

		len = (size_t)read_le(field + 2, 2);
		if (len > extra.len - 4)
			break;
		if (read_le(field, 2) == id)
			return (struct bytes){extra.ptr + 4, len};
	}
	return NO_BYTES;
}

/* Reads `field32`, or the next value of *zip64, which lists only the values that overflowed. */
static uint64_t
read_zip64_value(const uint8_t *field32, struct bytes *zip64)
{
	if (read_le(field32, 4) != UINT32_MAX || zip64->len < 8)
		return read_le(field32, 4);
	*zip64 = bytes_skip(*zip64, 8);
	return read_le((const uint8_t *)zip64->ptr - 8, 8);
}

static bool
copy_name(struct zip_directory *out, struct bytes stored, struct bytes *name, struct error *err)
{
	/* A tool that uses C strings would see a different name. */
	if (memchr(stored.ptr, '\0', stored.len))
		return fail_corrupt(err, "a member name contains a NUL");
	char *copy = memcpy(arena_alloc(&out->names, stored.len), stored.ptr, stored.len);

	for (size_t i = 0; i < stored.len; i++)
		if (copy[i] == '\\')
			copy[i] = '/';
	*name = (struct bytes){copy, stored.len};
	return true;
}

/* libarchive does not distinguish an unsupported member from a corrupt one. */
static bool
check_decodable(const uint8_t *central, struct bytes name, struct error *err)
{
	/* Stored, deflate, bzip2, LZMA, zstd, xz and PPMd: APPNOTE section 4.4.5. */
	static const uint8_t supported_methods[] = {0, 8, 12, 14, 93, 95, 98};
	constexpr unsigned METHOD_DEFLATE64 = 9;
	unsigned method = (unsigned)read_le(central + 10, 2);

	if (read_le(central + 8, 2) & FLAG_ENCRYPTED)
		return FAIL(err,
		            "member %.*s is encrypted, which is unsupported; extract the zip with "
		            "its password, and pass the directory",
		            BYTES_ARG(name));
	if (method <= UINT8_MAX &&
	    memchr(supported_methods, (int)method, sizeof(supported_methods)))
		return true;
	return FAIL(err,
	            "member %.*s uses the unsupported zip compression method %u%s; extract the "
	            "zip, and pass the directory",
	            BYTES_ARG(name), method, method == METHOD_DEFLATE64 ? " (Deflate64)" : "");
}

static bool
read_member(struct input *input, uint64_t *offset, struct header_buffers *buffers,
            struct zip_directory *out, struct error *err)
{
	if (!input_read_at(input, *offset, buffers->central, CENTRAL_BYTES, err) ||
	    memcmp(buffers->central, "PK\1\2", 4) != 0)
		return fail_corrupt(err, "invalid central directory record");
	struct bytes name = {(char *)buffers->central + CENTRAL_BYTES,
	                     (size_t)read_le(buffers->central + 28, 2)};
	struct bytes extra = {name.ptr + name.len, (size_t)read_le(buffers->central + 30, 2)};
	struct zip_member *member = LIST_APPEND(out);

	if (!input_read_at(input, *offset + CENTRAL_BYTES, buffers->central + CENTRAL_BYTES,
	                   name.len + extra.len, err))
		return false;
	*offset += CENTRAL_BYTES + name.len + extra.len + read_le(buffers->central + 32, 2);
	struct bytes zip64 = find_field(extra, FIELD_ZIP64),
	             unicode = find_field(extra, FIELD_UNICODE_PATH);

	*member = (struct zip_member){.size = read_zip64_value(buffers->central + 24, &zip64)};
	uint64_t compressed_size = read_zip64_value(buffers->central + 20, &zip64);

	member->offset = read_zip64_value(buffers->central + 42, &zip64);
	/* The local and central headers must have the same compression method and name. */
	if (compressed_size > input->size ||
	    !input_read_at(input, member->offset, buffers->local, LOCAL_BYTES + name.len, err) ||
	    memcmp(buffers->local, "PK\3\4", 4) != 0 ||
	    memcmp(buffers->local + 8, buffers->central + 10, 2) != 0 ||
	    read_le(buffers->local + 26, 2) != name.len ||
	    memcmp(buffers->local + LOCAL_BYTES, name.ptr, name.len) != 0)
		return fail_corrupt(err, "a local header does not match the central directory");
	if (!check_decodable(buffers->central, name, err))
		return false;
	member->end = member->offset + LOCAL_BYTES + name.len + read_le(buffers->local + 28, 2) +
	              compressed_size;
	return copy_name(out, name, &member->name, err) &&
	       (unicode.len <= UNICODE_PATH_OFFSET ||
	        copy_name(out, bytes_skip(unicode, UNICODE_PATH_OFFSET), &member->unicode_name,
	                  err));
}

/* A member that the central directory omits would still be extracted by streaming tools. */
static bool
check_layout(const struct zip_directory *directory, uint64_t directory_offset, struct error *err)
{
	uint64_t end = 0;

	for (size_t i = 0; i <= directory->count; i++) {
		uint64_t start =
		    i < directory->count ? directory->items[i].offset : directory_offset;

		if (start < end || start - end > DESCRIPTOR_MAX_BYTES)
			return fail_corrupt(err,
			                    "members overlap, or the central directory omits one");
		end = i < directory->count ? directory->items[i].end : end;
	}
	return true;
}

static int
compare_offsets(const void *a, const void *b)
{
	uint64_t left = ((const struct zip_member *)a)->offset;
	uint64_t right = ((const struct zip_member *)b)->offset;

	return COMPARE(left, right);
}

bool
zip_directory_read(struct input *input, struct zip_directory *out, struct error *err)
{
	AUTO_FREE struct header_buffers *buffers = memory_realloc(nullptr, 1, sizeof(*buffers));
	struct directory_extent extent = {};

	if (!find_extent(input, buffers->central, &extent, err))
		return false;
	uint64_t offset = extent.offset;

	while (offset < extent.offset + extent.size)
		if (!read_member(input, &offset, buffers, out, err))
			return false;
	/* Writers without zip64, such as macOS Finder, store the count modulo 65,536. */
	if (offset != extent.offset + extent.size || (uint16_t)out->count != (uint16_t)extent.count)
		return fail_corrupt(err, "wrong member count in the end record");
	if (out->count > 1)
		qsort(out->items, out->count, sizeof(*out->items), compare_offsets);
	return check_layout(out, extent.offset, err);
}

void
zip_directory_free(struct zip_directory *directory)
{
	free(directory->items);
	arena_free(&directory->names);
}

bool
zip_directory_is_at_end(struct input *input)
{
	uint8_t end[END_BYTES];
	struct error ignored;

	if (!input->is_seekable || input->size < END_BYTES)
		return false;
	if (!input_read_at(input, input->size - END_BYTES, end, sizeof(end), &ignored))
		return false;
	return memcmp(end, "PK\5\6", 4) == 0;
}
