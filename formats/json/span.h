/* Accessors for JSON values that the scanner has validated. */
#ifndef FORMATS_JSON_SPAN_H
#define FORMATS_JSON_SPAN_H

#include "formats/base/arena.h"
#include "formats/base/buffer.h"
#include "formats/base/error.h"
#include "formats/json/scanner.h"

#define NO_SPAN ((struct span){.type = SPAN_ABSENT})

/* Parses `text` as exactly one value. `err`, unless nullptr, receives the line number and cause. */
[[nodiscard]] bool span_parse(struct bytes text, struct span *out, struct error *err);

/* Returns true if `value` is neither absent nor null. */
static inline bool
span_is_set(struct span value)
{
	return value.type > SPAN_NULL;
}

/* Returns an iterator over `container` for span_next_*(). A scalar yields no items. */
struct scanner span_iterate(struct span container);
bool span_next_member(struct scanner *iterator, struct span *name, struct span *value);
bool span_next_element(struct scanner *iterator, struct span *value);
/* Returns the first member `name` of `object`, or NO_SPAN. Each call rescans `object`. */
struct span span_get_member(struct span object, const char *name);

/* Returns the content of `string` between its quotes, still escaped. */
static inline struct bytes
span_strip_quotes(struct span string)
{
	return (struct bytes){string.raw.ptr + 1, string.raw.len - 2};
}

/*
 * Decodes `string` into `out`, and returns the decoded length. `out` needs string.raw.len bytes,
 * and may equal string.raw.ptr. A lone surrogate becomes U+FFFD.
 */
size_t span_unescape(struct span string, char *out);
/* Returns `string` decoded, borrowed from it or from `arena`; NO_BYTES if it is not a string. */
struct bytes span_decode_string(struct span string, struct arena *arena);
/* Appends `string`, decoded, to `out`. Appends nothing if it is not a string. */
void span_append_decoded(struct buffer *out, struct span string);
/*
 * Consumes one code point from *contents, the non-empty remainder of a span_strip_quotes() result.
 * A lone surrogate is returned unchanged.
 */
uint32_t span_next_code_point(struct bytes *contents);

/* The slow path of span_equals(), for a `string` that contains escapes. */
bool span_equals_escaped(struct span string, struct bytes text);

/* Returns true if `value` is a string that decodes to `text`. */
static inline bool
span_equals(struct span value, struct bytes text)
{
	return value.type == SPAN_STRING &&
	       (value.escaped ? span_equals_escaped(value, text)
	                      : bytes_equal(span_strip_quotes(value), text));
}

static inline bool
span_equals_string(struct span value, const char *text)
{
	return span_equals(value, bytes_from_string(text));
}

/* Compares the strings `a` and `b` by UTF-16 code unit, as RFC 8785 requires. */
int span_compare(struct span a, struct span b);

#endif
