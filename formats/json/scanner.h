/*
 * The JSON parser for input whose bytes must be preserved. It yields spans and does not allocate.
 *
 * It accepts RFC 8259 in UTF-8. Numbers remain text. Lone surrogate escapes and duplicate keys are
 * accepted because real servers send them; to reject them, use `saw_lone_surrogate` and
 * duplicate_keys.h.
 *
 *	if (scanner_peek(&scanner) == SPAN_OBJECT && scanner_enter(&scanner))
 *		while (scanner_next_member(&scanner, &name))
 *			scanner_read_value(&scanner, &value);
 *	if (!scanner_finish(&scanner))
 *		...
 *
 * Errors are sticky: every later call returns false, and `cursor` stays at the error.
 */
#ifndef FORMATS_JSON_SCANNER_H
#define FORMATS_JSON_SCANNER_H

#include "formats/base/bytes.h"

/* The format's nesting limit, which also bounds the depth of every recursion over JSON. */
constexpr int JSON_MAX_DEPTH = 512;

enum span_type {
	SPAN_ABSENT,
	SPAN_NULL,
	SPAN_FALSE,
	SPAN_TRUE,
	SPAN_NUMBER,
	SPAN_STRING,
	SPAN_ARRAY,
	SPAN_OBJECT,
};

/* One valid JSON value, borrowed from the input. */
struct span {
	struct bytes raw; /* the source text, including a string's quotes */
	enum span_type type;
	bool escaped; /* the value is a string that contains a backslash */
};

enum scan_error {
	SCAN_OK,
	SCAN_TRUNCATED, /* more input could still make it valid */
	SCAN_SYNTAX,
	SCAN_CONTROL_CHARACTER,
	SCAN_BAD_ESCAPE,
	SCAN_BAD_UTF8,
	SCAN_TOO_DEEP,
	SCAN_TRAILING_TEXT,
};

struct scanner {
	const char *cursor, *end;
	size_t newline_count;
	size_t whitespace_count; /* the number of whitespace runs skipped */
	unsigned depth;
	enum scan_error error;
	bool at_first_item;
	bool saw_lone_surrogate;
	/* Accept comments and trailing commas (JSONC). Set it after scanner_create(). */
	bool allow_comments;
};

static inline struct scanner
scanner_create(struct bytes text)
{
	const char *cursor = text.ptr ? text.ptr : "";

	return (struct scanner){.cursor = cursor, .end = cursor + text.len};
}

/* Skips whitespace and returns the type of the next value, or SPAN_ABSENT if none starts there. */
enum span_type scanner_peek(struct scanner *scanner);
/* Validates and consumes the next value, and sets *out to it. */
bool scanner_read_value(struct scanner *scanner, struct span *out);
/* Consumes the opening bracket of the next value, which must be an object or an array. */
bool scanner_enter(struct scanner *scanner);
/*
 * Consumes a key into *name, and its colon; the caller then reads the value. Returns false at the
 * closing brace.
 */
bool scanner_next_member(struct scanner *scanner, struct span *name);
/* Returns true if an element follows, which the caller then reads; false at the closing bracket. */
bool scanner_next_element(struct scanner *scanner);
/* Returns true if no error has occurred and only whitespace remains. */
[[nodiscard]] bool scanner_finish(struct scanner *scanner);
/* Returns a static message for `error`. */
const char *scanner_describe_error(enum scan_error error);

#endif
