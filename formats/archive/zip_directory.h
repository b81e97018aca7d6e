/*
 * A zip's central directory, which is what `unzip` and file managers list. libarchive takes names
 * from the local headers and ignores some directory corruption, so this module checks that the two
 * are consistent. Private to this directory.
 */
#ifndef FORMATS_ARCHIVE_ZIP_DIRECTORY_H
#define FORMATS_ARCHIVE_ZIP_DIRECTORY_H

#include "formats/archive/input.h"
#include "formats/base/arena.h"

struct zip_member {
	uint64_t offset, end; /* the range of its header and data */
	uint64_t size;
	struct bytes name;         /* in the stored encoding, with `\` replaced by `/` */
	struct bytes unicode_name; /* from the Unicode Path field; may be absent */
};

/* Members are sorted by offset, which is the order in which libarchive reads them. */
struct zip_directory {
	struct zip_member *items;
	size_t count, capacity;
	struct arena names;
};

/* Reads the central directory of `input`. *out must be zeroed, and freed even on failure. */
[[nodiscard]] bool zip_directory_read(struct input *input, struct zip_directory *out,
                                      struct error *err);
/* Returns true if `input` is seekable, and ends with a zip end record that has no comment. */
bool zip_directory_is_at_end(struct input *input);
void zip_directory_free(struct zip_directory *directory);

#endif
