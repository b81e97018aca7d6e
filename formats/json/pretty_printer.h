/* Indents JSON text. No number is rounded, and no member is dropped or reordered. */
#ifndef FORMATS_JSON_PRETTY_PRINTER_H
#define FORMATS_JSON_PRETTY_PRINTER_H

#include "formats/json/span.h"

struct pretty_printer {
	struct buffer *out;
	/*
	 * A value at this depth stays on one line, or a small message could fill gigabytes with
	 * indentation.
	 */
	unsigned max_depth;
	/*
	 * Appends `token`, escaped, to `out`. It is a member name if `is_name` is true, and
	 * otherwise a scalar, an empty container or a value at `max_depth`. If nullptr, token.raw
	 * is appended.
	 */
	void (*append_token)(void *context, struct span token, bool is_name, unsigned depth);
	void *context;
};

/*
 * Appends `json`, whose first line is at `depth`, with two spaces per level. Returns false and
 * appends nothing if `json` is not valid JSON.
 */
[[nodiscard]] bool pretty_printer_append(const struct pretty_printer *printer, struct bytes json,
                                         unsigned depth);

#endif
