/* Quoting for POSIX shell commands. */
#ifndef FORMATS_BASE_SHELL_QUOTE_H
#define FORMATS_BASE_SHELL_QUOTE_H

#include "formats/base/buffer.h"

/* Appends `text` to `out` as one shell word, in single quotes unless it needs none. */
void shell_append_quoted(struct buffer *out, struct bytes text);

#endif
