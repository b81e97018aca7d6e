/* Lexical normalization of an argument value that may be a POSIX file path or a URL. */
#ifndef FORMATS_POLICY_FILE_PATH_H
#define FORMATS_POLICY_FILE_PATH_H

#include "formats/base/buffer.h"

enum file_path_change {
	FILE_PATH_UNCHANGED,
	FILE_PATH_SIMPLIFIED,      /* only `.` segments and repeated slashes were removed */
	FILE_PATH_RESOLVED_PARENT, /* a `..` segment was resolved */
};

/*
 * Writes `text` to the empty buffer `out` without `.`, `..` and empty segments. Returns
 * FILE_PATH_UNCHANGED, with `out` undefined, if there are none, or if `text` is not a URL and its
 * first segment has white space or a colon, as prose does. In a URL only the path changes.
 */
enum file_path_change file_path_normalize(struct buffer *out, struct bytes text);

#endif
