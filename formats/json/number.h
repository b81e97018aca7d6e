/* Conversion between JSON number tokens and numeric values. */
#ifndef FORMATS_JSON_NUMBER_H
#define FORMATS_JSON_NUMBER_H

#include "formats/base/buffer.h"

/* 2^53-1, the largest integer that is safe in a parser that uses doubles. */
constexpr uint64_t NUMBER_MAX_SAFE = 9007199254740991;

/*
 * Parses `token` into *out without rounding. Returns false unless its value is an integer below
 * 2^53 in magnitude, in any notation (1, 1.0, 10e-1).
 */
[[nodiscard]] bool number_to_integer(struct bytes token, int64_t *out);
/* Returns the double nearest to `token`, a valid JSON number, or an infinity on overflow. */
double number_to_double(struct bytes token);
/* Appends the finite `value` to `out` in the ECMAScript format (RFC 8785, section 3.2.2.3). */
void number_append_double(struct buffer *out, double value);

#endif
