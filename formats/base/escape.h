/*
 * Output escaping for untrusted text. Every function appends `text` to `out` as a single line, and
 * writes control characters, bidirectional marks, invisible characters and invalid bytes as escape
 * sequences such as \n, \u202e and \xff.
 */
#ifndef FORMATS_BASE_ESCAPE_H
#define FORMATS_BASE_ESCAPE_H

#include "formats/base/buffer.h"

void escape_terminal(struct buffer *out, struct bytes text);
/* Escapes `text` for element content or a quoted attribute in XML or HTML. */
void escape_markup(struct buffer *out, struct bytes text);
/* Appends `text` as a code span, which is safe in a paragraph or a table cell. */
void escape_markdown(struct buffer *out, struct bytes text);

#endif
