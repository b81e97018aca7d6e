/* Iterates over the members of a tar or zip without extracting them. Private to this directory. */
#ifndef FORMATS_ARCHIVE_ARCHIVE_READER_H
#define FORMATS_ARCHIVE_ARCHIVE_READER_H

#include "formats/archive/input.h"

enum archive_member_type {
	MEMBER_FILE,
	MEMBER_LINK,
	MEMBER_SPECIAL,
	MEMBER_END, /* the archive is complete, is not empty, and has each link's target */
	MEMBER_ERROR,
};

/* All fields are valid until the next call of archive_reader_next(). */
struct archive_member {
	struct bytes name;
	struct stream *data; /* for MEMBER_FILE */
};

bool archive_has_tar_header(struct bytes prefix);
bool archive_has_zip_signature(struct bytes prefix);

/* The open functions borrow `upstream` and `expansion`. archive_reader_next() reports any error. */
struct archive_reader *archive_reader_open_tar(struct stream *upstream,
                                               struct expansion_counter *expansion);
struct archive_reader *archive_reader_open_zip(struct input *upstream,
                                               struct expansion_counter *expansion);
/* Drains the current member to verify its checksum, and reads the next. Skips directories. */
enum archive_member_type archive_reader_next(struct archive_reader *reader,
                                             struct archive_member *out, struct error *err);
void archive_reader_close(struct archive_reader *reader);

#endif
