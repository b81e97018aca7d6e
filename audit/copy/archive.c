#include "audit/copy/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/os/file.h"

/* 1980-01-02: the earliest date that a zip can represent in every time zone. */
constexpr time_t MEMBER_TIME = 315619200;
constexpr size_t COPY_CHUNK_BYTES = 256 * KIB;
/* Level 3 takes half the time of the default level 6, and its output is about 10% larger. */
#define DEFLATE_LEVEL "3"

struct archive_writer {
	struct archive *archive;
	int fd;
	size_t unsynced_bytes;
	bool has_failed;
	struct error error;
	char chunk[COPY_CHUNK_BYTES];
};

enum archive_format
archive_writer_detect_format(const char *path)
{
	struct bytes name = bytes_from_string(path);

	if (bytes_ends_with_nocase(name, ".tar.gz") || bytes_ends_with_nocase(name, ".tgz"))
		return OUTPUT_ARCHIVE_TAR_GZIP;
	if (bytes_ends_with_nocase(name, ".zip"))
		return OUTPUT_ARCHIVE_ZIP;
	return bytes_ends_with_nocase(name, ".tar") ? OUTPUT_ARCHIVE_TAR : OUTPUT_ARCHIVE_UNKNOWN;
}

static bool
check_result(struct archive_writer *writer, bool ok)
{
	const char *cause = ok ? nullptr : archive_error_string(writer->archive);

	if (!ok && !writer->has_failed)
		error_set(&writer->error, "%s",
		          cause && archive_errno(writer->archive) <= 0 ? cause : strerror(errno));
	writer->has_failed = writer->has_failed || !ok;
	return !writer->has_failed;
}

static bool
set_format(struct archive *archive, enum archive_format format, bool compresses)
{
	/* Zip timestamps are in local time. */
	setenv("TZ", "UTC0", 1);
	tzset();
	if (format == OUTPUT_ARCHIVE_ZIP)
		return archive_write_set_format_zip(archive) == ARCHIVE_OK &&
		       archive_write_set_options(archive, compresses
		                                              ? "compression-level=" DEFLATE_LEVEL
		                                              : "compression=store") == ARCHIVE_OK;
	return archive_write_set_format_pax_restricted(archive) == ARCHIVE_OK &&
	       (format == OUTPUT_ARCHIVE_TAR ||
	        (archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
	         archive_write_set_options(
	             archive, compresses ? "!timestamp,compression-level=" DEFLATE_LEVEL
	                                 : "!timestamp,compression-level=0") == ARCHIVE_OK));
}

struct archive_writer *
archive_writer_open(const char *path, enum archive_format format, bool compresses)
{
	struct archive_writer *writer = memory_calloc(sizeof(*writer));

	writer->archive = archive_write_new();
	if (!writer->archive)
		memory_exit_exhausted();
	writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* A block size of 0 avoids a second copy, and padding that would be read as corruption. */
	check_result(writer,
	             writer->fd >= 0 && set_format(writer->archive, format, compresses) &&
	                 archive_write_set_bytes_per_block(writer->archive, 0) == ARCHIVE_OK &&
	                 archive_write_open_fd(writer->archive, writer->fd) == ARCHIVE_OK);
	return writer;
}

static bool
begin_member(struct archive_writer *writer, const char *name, int64_t size)
{
	struct archive_entry *entry = archive_entry_new();

	if (!entry)
		memory_exit_exhausted();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0600);
	archive_entry_set_size(entry, size);
	archive_entry_set_mtime(entry, MEMBER_TIME, 0);
	bool ok = !writer->has_failed &&
	          check_result(writer, archive_write_header(writer->archive, entry) == ARCHIVE_OK);

	archive_entry_free(entry);
	return ok;
}

static bool
write_data(struct archive_writer *writer, struct bytes data)
{
	file_write_behind(writer->fd, &writer->unsynced_bytes, data.len);
	return check_result(writer, archive_write_data(writer->archive, data.ptr, data.len) ==
	                                (ssize_t)data.len);
}

void
archive_writer_add_text(struct archive_writer *writer, const char *name, struct bytes text)
{
	if (begin_member(writer, name, (int64_t)text.len))
		write_data(writer, text);
}

struct digest
archive_writer_add_file(struct archive_writer *writer, const char *name, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status = {};
	struct hasher hasher;
	bool ok = check_result(writer, fd >= 0 && fstat(fd, &status) == 0) &&
	          begin_member(writer, name, status.st_size);

	hasher_init(&hasher);
	while (ok) {
		ssize_t bytes_read = read(fd, writer->chunk, sizeof(writer->chunk));

		if (bytes_read == 0)
			break;
		ok = check_result(writer, bytes_read > 0) &&
		     write_data(writer, (struct bytes){writer->chunk, (size_t)bytes_read});
		hasher_update(&hasher, (struct bytes){writer->chunk, ok ? (size_t)bytes_read : 0});
	}
	if (fd >= 0)
		close(fd);
	return hasher_finish(&hasher);
}

bool
archive_writer_close(struct archive_writer *writer, struct error *err)
{
	bool ok = !writer->has_failed &&
	          check_result(writer, archive_write_close(writer->archive) == ARCHIVE_OK);

	*err = writer->error;
	archive_write_free(writer->archive);
	if (writer->fd >= 0)
		close(writer->fd);
	free(writer);
	return ok;
}
