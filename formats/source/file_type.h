/* Classifies a file by its extension, ignoring case and compression extensions. */
#ifndef FORMATS_SOURCE_FILE_TYPE_H
#define FORMATS_SOURCE_FILE_TYPE_H

#include "formats/base/buffer.h"

enum file_type {
	FILE_TYPE_OTHER,
	FILE_TYPE_LOG,       /* .jsonl, .ndjson */
	FILE_TYPE_JSON,      /* .json */
	FILE_TYPE_ARCHIVE,   /* .tar, .tgz, .zip and the like */
	FILE_TYPE_OFFICE,    /* an office document, which is a zip internally */
	FILE_TYPE_TEMPORARY, /* .tmp: a log whose first entry is not yet on disk */
};

enum file_type file_name_get_type(struct bytes path);
/* Returns the part of `path` after its last slash. */
struct bytes file_name_get_base(struct bytes path);
/* Returns true if `base_name` is an AppleDouble file, in which macOS stores file attributes. */
bool file_name_is_apple_double(struct bytes base_name);
/* Returns `path` without its trailing gzip, xz and zstd extensions. */
struct bytes file_name_strip_supported_compression(struct bytes path);
/* Returns true if a file named `target` gets every check that the name `link` implies. */
bool file_name_covers_link(struct bytes target, struct bytes link);
/*
 * Appends the components of `path` to the normalized relative path `base`, resolving "." and "..".
 * Returns false if a ".." had no component to remove.
 */
bool file_name_append_normalized(struct buffer *base, struct bytes path);

#endif
