#include "formats/archive/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdio.h>

#include "formats/archive/archive_links.h"
#include "formats/archive/zip_directory.h"
#include "formats/base/buffer.h"
#include "formats/base/digest.h"
#include "formats/base/map.h"
#include "formats/source/file_type.h"

constexpr int TAR_BLOCK_BYTES = 512;
constexpr int TAR_CHECKSUM_OFFSET = 148;
constexpr int TAR_MAGIC_OFFSET = 257;
/* Bounds memory: every name is stored, and empty members have a very high compression ratio. */
constexpr int MEMBERS_MAX = 1000000;
constexpr size_t MEMBER_NAME_MAX_BYTES = 4 * KIB;
/*
 * Reports store the names of skipped members. Above this total, names must not exceed the input
 * size.
 */
constexpr size_t NAMES_THRESHOLD_BYTES = 16 * MIB;
/*
 * The size limit of a zip member that is not a regular file: above a link target, below any
 * evidence.
 */
constexpr int LINK_MAX_BYTES = 255;

struct archive_reader {
	struct stream data; /* of the current member */
	struct expansion_counter *expansion;
	struct archive *archive;
	locale_t utf8_locale;
	bool has_started;
	size_t member_count;
	uint64_t names_bytes;
	struct map names;
	struct archive_links links;
	struct buffer name;
	uint64_t position;

	struct stream *tar;
	uint64_t padding_offset; /* every byte read from this offset on was zero */

	struct input *zip;
	struct zip_directory directory;
	uint64_t zip_bytes_read;

	char buffer[STREAM_CHUNK_BYTES];
};

bool
archive_has_zip_signature(struct bytes prefix)
{
	return bytes_starts_with(prefix, BYTES("PK\3\4")) ||
	       bytes_starts_with(prefix, BYTES("PK\5\6"));
}

bool
archive_has_tar_header(struct bytes prefix)
{
	char stored_checksum[9] = {};
	unsigned long checksum = 8 * ' ';

	/* A tar header always contains NULs, and evidence never does. */
	if (prefix.len < TAR_BLOCK_BYTES || !memchr(prefix.ptr, '\0', TAR_BLOCK_BYTES))
		return false;
	if (bytes_starts_with(bytes_skip(prefix, TAR_MAGIC_OFFSET), BYTES("ustar")))
		return true;
	/* The V7 format has a checksum but no magic. */
	memcpy(stored_checksum, prefix.ptr + TAR_CHECKSUM_OFFSET, 8);
	for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
		checksum += i - TAR_CHECKSUM_OFFSET < 8 ? 0 : (uint8_t)prefix.ptr[i];
	return strtoul(stored_checksum, nullptr, 8) == checksum;
}

static bool
fail_corrupt(const struct archive_reader *reader, const char *cause, struct error *err)
{
	if (reader->tar && reader->tar->has_failed) {
		*err = reader->tar->error;
		return false;
	}
	if (!cause)
		cause = archive_error_string(reader->archive);
	struct bytes detail = bytes_trim(bytes_from_string(cause ? cause : "no details"));

	return FAIL(err, "truncated or corrupt %s archive (%.*s)", reader->tar ? "tar" : "zip",
	            BYTES_ARG(detail));
}

static la_ssize_t
read_tar_block(struct archive *, void *context, const void **block)
{
	struct archive_reader *reader = context;
	struct error ignored;
	ssize_t bytes_read =
	    stream_read(reader->tar, reader->buffer, sizeof(reader->buffer), &ignored);
	size_t len = bytes_read > 0 ? (size_t)bytes_read : 0, data_len = len;

	if (len > 0 && reader->buffer[0] == 0 &&
	    memcmp(reader->buffer, reader->buffer + 1, len - 1) == 0)
		data_len = 0;
	while (data_len > 0 && reader->buffer[data_len - 1] == 0)
		data_len--;
	if (data_len > 0)
		reader->padding_offset = reader->position + data_len;
	reader->position += len;
	*block = reader->buffer;
	return bytes_read;
}

static la_ssize_t
read_zip_block(struct archive *archive, void *context, const void **block)
{
	struct archive_reader *reader = context;
	uint64_t remaining =
	    reader->position < reader->zip->size ? reader->zip->size - reader->position : 0;
	size_t len =
	    remaining < sizeof(reader->buffer) ? (size_t)remaining : sizeof(reader->buffer);
	struct error err;

	if (len > 0 && !input_read_at(reader->zip, reader->position, reader->buffer, len, &err)) {
		archive_set_error(archive, -1, "%s", err.message);
		return -1;
	}
	reader->position += len;
	/* Overlapping members are read repeatedly, which must not raise the expansion limit. */
	reader->zip_bytes_read += len;
	reader->zip->consumed_bytes =
	    reader->zip_bytes_read < reader->zip->size ? reader->zip_bytes_read : reader->zip->size;
	*block = reader->buffer;
	return (la_ssize_t)len;
}

static la_int64_t
seek_zip(struct archive *, void *context, la_int64_t offset, int whence)
{
	struct archive_reader *reader = context;
	uint64_t base = whence == SEEK_SET   ? 0
	                : whence == SEEK_CUR ? reader->position
	                                     : reader->zip->size;

	if (base + (uint64_t)offset > reader->zip->size)
		return ARCHIVE_FATAL;
	reader->position = base + (uint64_t)offset;
	return (la_int64_t)reader->position;
}

/* libarchive reports a bad zip checksum as ARCHIVE_WARN, which is also a negative count. */
static ssize_t
read_member_data(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct archive_reader *reader = (struct archive_reader *)stream;
	ssize_t bytes_read = archive_read_data(reader->archive, dest, capacity);

	if (bytes_read >= 0)
		return bytes_read;
	fail_corrupt(reader, nullptr, err);
	return -1;
}

static struct archive_reader *
archive_reader_new(struct expansion_counter *expansion)
{
	struct archive_reader *reader = memory_calloc(sizeof(*reader));

	reader->expansion = expansion;
	reader->data.is_eof = true;
	reader->names = MAP_OF(char);
	reader->links = archive_links_create();
	/* Name decoding must not depend on the user's locale. */
	reader->utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	reader->archive = archive_read_new();
	if (!reader->archive)
		memory_exit_exhausted();
	return reader;
}

struct archive_reader *
archive_reader_open_tar(struct stream *upstream, struct expansion_counter *expansion)
{
	struct archive_reader *reader = archive_reader_new(expansion);

	reader->tar = upstream;
	return reader;
}

struct archive_reader *
archive_reader_open_zip(struct input *upstream, struct expansion_counter *expansion)
{
	struct archive_reader *reader = archive_reader_new(expansion);

	reader->zip = upstream;
	return reader;
}

static bool
check_not_empty(size_t file_count, struct error *err)
{
	return file_count > 0 || FAIL(err, "the archive contains no files");
}

static bool
open_archive(struct archive_reader *reader, struct error *err)
{
	struct archive *archive = reader->archive;

	reader->has_started = true;
	if (reader->tar)
		return (archive_read_support_format_tar(archive) == ARCHIVE_OK &&
		        archive_read_set_options(archive, "tar:!mac-ext") == ARCHIVE_OK &&
		        archive_read_open(archive, reader, nullptr, read_tar_block, nullptr) ==
		            ARCHIVE_OK) ||
		       fail_corrupt(reader, nullptr, err);
	if (!zip_directory_read(reader->zip, &reader->directory, err))
		return false;
	/* libarchive does not recognize an empty zip. */
	if (!check_not_empty(reader->directory.count, err))
		return false;
	return (archive_read_support_format_zip_seekable(archive) == ARCHIVE_OK &&
	        archive_read_set_options(archive, "zip:!mac-ext") == ARCHIVE_OK &&
	        archive_read_set_seek_callback(archive, seek_zip) == ARCHIVE_OK &&
	        archive_read_open(archive, reader, nullptr, read_zip_block, nullptr) ==
	            ARCHIVE_OK) ||
	       fail_corrupt(reader, nullptr, err);
}

/* libarchive accepts a tar that is truncated between members, and ignores trailing data. */
static bool
check_end(struct archive_reader *reader, struct error *err)
{
	uint64_t end_offset = (uint64_t)archive_read_header_position(reader->archive);
	const void *ignored;

	if (reader->zip)
		return reader->member_count == reader->directory.count ||
		       fail_corrupt(reader, "a member in the central directory is missing", err);
	while (read_tar_block(reader->archive, reader, &ignored) > 0)
		continue;
	if (reader->tar->has_failed || reader->padding_offset > end_offset)
		return fail_corrupt(reader, "trailing data after the end-of-archive marker", err);
	return (reader->position >= end_offset + 2 * TAR_BLOCK_BYTES &&
	        reader->position % TAR_BLOCK_BYTES == 0) ||
	       fail_corrupt(reader, "missing end-of-archive marker", err);
}

/* Normalizes the name, because "./a//b", "/a/b" and "../a/b" can be extracted to the same file. */
static void
set_name(struct archive_reader *reader, struct bytes stored_name)
{
	reader->name.len = 0;
	file_name_append_normalized(&reader->name, stored_name);
}

/* A name in another encoding causes a warning, but still identifies its member. */
static bool
is_name_encoding_warning(struct archive *archive)
{
	const char *text = archive_error_string(archive);

	return text && strstr(text, "be converted");
}

static struct bytes
get_link_target(struct archive_entry *entry)
{
	const char *target = archive_entry_hardlink(entry);

	return bytes_from_string(target ? target : archive_entry_symlink(entry));
}

/* Sets *entry to the next header, or to nullptr at the end of the archive. */
static bool
read_next_header(struct archive_reader *reader, struct archive_entry **entry, struct error *err)
{
	int status = archive_read_next_header(reader->archive, entry);

	if (status == ARCHIVE_EOF) {
		*entry = nullptr;
		return check_end(reader, err);
	}
	if (status != ARCHIVE_OK &&
	    (status != ARCHIVE_WARN || !is_name_encoding_warning(reader->archive)))
		return fail_corrupt(reader, nullptr, err);
	if (reader->zip && reader->member_count == reader->directory.count)
		return fail_corrupt(reader, "a member is not in the central directory", err);
	struct bytes stored_name = reader->zip ? reader->directory.items[reader->member_count].name
	                                       : bytes_from_string(archive_entry_pathname(*entry));

	/* Tools that ignore the attributes would extract this member as a regular file. */
	if (reader->zip && archive_entry_filetype(*entry) != AE_IFREG &&
	    reader->directory.items[reader->member_count].size > LINK_MAX_BYTES)
		return fail_corrupt(
		    reader, "a member has file data, but is not marked as a regular file", err);
	reader->member_count++;
	if (reader->member_count > MEMBERS_MAX)
		return FAIL(err, "the archive exceeds the limit of 1,000,000 members");
	if (stored_name.len > MEMBER_NAME_MAX_BYTES)
		return FAIL(err, "a member name of %zu bytes exceeds the limit of 4 KiB",
		            stored_name.len);
	reader->names_bytes += stored_name.len + get_link_target(*entry).len;
	if (reader->names_bytes > NAMES_THRESHOLD_BYTES &&
	    reader->names_bytes > *reader->expansion->input_bytes)
		return FAIL(err, "the total length of the member names exceeds both 16 MiB and the "
		                 "archive size");
	if (archive_entry_is_encrypted(*entry))
		return FAIL(err, "encryption is unsupported; extract the archive with its "
		                 "password, and pass the directory");
	set_name(reader, stored_name);
	reader->data = (struct stream){.read = read_member_data, .expansion = reader->expansion};
	return true;
}

static bool
register_name(struct archive_reader *reader, struct error *err)
{
	struct digest digest = digest_compute(buffer_get_bytes(&reader->name));
	bool is_new;

	map_put(&reader->names, (struct bytes){digest.hex, DIGEST_HEX_LEN / 2}, &is_new);
	return is_new ||
	       FAIL(err,
	            "duplicate member name %s; archive tools differ in which member they extract",
	            buffer_get_string(&reader->name));
}

/* Tools differ in which of the two names they use, so both must be unique and of one file type. */
static bool
register_unicode_name(struct archive_reader *reader, struct error *err)
{
	const struct zip_member *member = &reader->directory.items[reader->member_count - 1];

	if (!member->unicode_name.ptr || bytes_equal(member->unicode_name, member->name))
		return true;
	if (file_name_get_type(member->unicode_name) != file_name_get_type(member->name))
		return fail_corrupt(
		    reader, "a member's Unicode name and stored name have different file types",
		    err);
	set_name(reader, member->unicode_name);
	return register_name(reader, err);
}

static enum archive_member_type
get_member_type(struct archive_entry *entry)
{
	/* Any member with data is read, because tar extracts an unknown type as a regular file. */
	if (archive_entry_size(entry) > 0 && archive_entry_filetype(entry) != AE_IFLNK)
		return MEMBER_FILE;
	if (archive_entry_hardlink(entry) || archive_entry_filetype(entry) == AE_IFLNK)
		return MEMBER_LINK;
	return archive_entry_filetype(entry) == AE_IFREG ? MEMBER_FILE : MEMBER_SPECIAL;
}

static bool
check_contents(const struct archive_reader *reader, struct error *err)
{
	if (!check_not_empty(reader->names.count, err))
		return false;
	return archive_links_check_targets(&reader->links, err);
}

static enum archive_member_type
read_next_member(struct archive_reader *reader, struct archive_member *out, struct error *err)
{
	struct archive_entry *entry = nullptr;
	bool is_directory;

	if (!reader->has_started && !open_archive(reader, err))
		return MEMBER_ERROR;
	do {
		if (!stream_drain(&reader->data, err) || !read_next_header(reader, &entry, err))
			return MEMBER_ERROR;
		if (!entry)
			return check_contents(reader, err) ? MEMBER_END : MEMBER_ERROR;
		is_directory =
		    archive_entry_filetype(entry) == AE_IFDIR && archive_entry_size(entry) == 0;
		archive_links_add_member(&reader->links, buffer_get_bytes(&reader->name),
		                         is_directory);
	} while (is_directory);
	if (!register_name(reader, err) || (reader->zip && !register_unicode_name(reader, err)))
		return MEMBER_ERROR;
	*out = (struct archive_member){buffer_get_bytes(&reader->name), &reader->data};
	enum archive_member_type type = get_member_type(entry);

	if (type == MEMBER_LINK)
		archive_links_add_link(&reader->links, out->name, get_link_target(entry),
		                       archive_entry_hardlink(entry) != nullptr);
	return type;
}

enum archive_member_type
archive_reader_next(struct archive_reader *reader, struct archive_member *out, struct error *err)
{
	locale_t previous_locale = uselocale(reader->utf8_locale);
	enum archive_member_type type = read_next_member(reader, out, err);

	uselocale(previous_locale);
	return type;
}

void
archive_reader_close(struct archive_reader *reader)
{
	if (!reader)
		return;
	archive_read_free(reader->archive);
	if (reader->utf8_locale)
		freelocale(reader->utf8_locale);
	map_clear(&reader->names);
	archive_links_free(&reader->links);
	buffer_free(&reader->name);
	zip_directory_free(&reader->directory);
	free(reader);
}
