/* Pretty-prints JSON messages. No number is rounded and no member is dropped. */
#ifndef AUDIT_RENDER_JSON_PRINTER_H
#define AUDIT_RENDER_JSON_PRINTER_H

#include "verify/report/output.h"

/*
 * Prints `content` as indented JSON, with multi-line strings expanded, or line by line if it is not
 * JSON.
 */
void json_printer_print(struct output *output, struct bytes content);
/* Appends `json` with non-ASCII characters escaped. An invalid byte becomes U+FFFD. */
void json_printer_append_ascii_json(struct buffer *out, struct bytes json);
/* Appends `text` as one line, with everything except printable ASCII escaped. */
void json_printer_append_ascii_text(struct buffer *out, struct bytes text);

#endif
