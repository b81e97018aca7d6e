/* RFC 8785, the JSON Canonicalization Scheme. */
#ifndef FORMATS_JSON_CANONICAL_H
#define FORMATS_JSON_CANONICAL_H

#include "formats/json/span.h"

enum canonical_number_mode {
	NUMBERS_ANY,      /* rounded to a double, as the RFC specifies */
	NUMBERS_EXACT,    /* as NUMBERS_ANY, but rejects an integer token above 2^53 in magnitude */
	NUMBERS_SAFE_UINT /* digits only, at most 2^53-1, as in records */
};

/*
 * Appends the canonical form of the next value of `scanner` to `out`, and returns nullptr. On a
 * duplicate key, a lone surrogate, a number that `number_mode` rejects or a scan error, returns an
 * error message, and the appended bytes are unspecified. The whole value is consumed unless
 * scanner->error is set.
 */
[[nodiscard]] const char *canonical_append_value(struct buffer *out, struct scanner *scanner,
                                                 enum canonical_number_mode number_mode);
/* Appends `text`, which must be valid UTF-8, to `out` as a quoted JSON string. */
void canonical_append_string(struct buffer *out, struct bytes text);

#endif
