/* Writes a reproducible archive: its bytes depend only on the names and content of its members. */
#ifndef AUDIT_COPY_ARCHIVE_H
#define AUDIT_COPY_ARCHIVE_H

#include "formats/base/digest.h"
#include "formats/base/error.h"

enum archive_format {
	OUTPUT_ARCHIVE_UNKNOWN,
	OUTPUT_ARCHIVE_TAR,
	OUTPUT_ARCHIVE_TAR_GZIP,
	OUTPUT_ARCHIVE_ZIP,
};

/* Returns the format that the extension of `path` indicates. */
enum archive_format archive_writer_detect_format(const char *path);

/*
 * Creates the archive `path` in `format`, uncompressed if `compresses` is false. After an error the
 * other functions do nothing, and archive_writer_close() reports it.
 */
struct archive_writer *archive_writer_open(const char *path, enum archive_format format,
                                           bool compresses);
void archive_writer_add_text(struct archive_writer *writer, const char *name, struct bytes text);
/* Adds the file `path` as the member `name`, and returns its SHA-256. */
struct digest archive_writer_add_file(struct archive_writer *writer, const char *name,
                                      const char *path);
/* Finishes and frees `writer`. On failure `err` has the cause, without the path. */
[[nodiscard]] bool archive_writer_close(struct archive_writer *writer, struct error *err);

#endif
