#include "formats/json/scanner.h"

#include "formats/base/utf8.h"
#include "formats/json/string_avx2.h"
#include "formats/json/string_simd.h"

#define INLINE [[gnu::always_inline]] static inline

/* Records the first error, and truncates the input at `cursor` so that every later call fails. */
[[gnu::cold]] static bool
set_error(struct scanner *scanner, const char *cursor, enum scan_error error)
{
	if (scanner->error == SCAN_OK) {
		scanner->error = cursor == scanner->end ? SCAN_TRUNCATED : error;
		scanner->cursor = scanner->end = cursor;
	}
	return false;
}

/* Returns the end of the comment at `cursor`, or `cursor` if no complete comment starts there. */
static const char *
skip_comment(struct scanner *scanner, const char *cursor)
{
	struct bytes rest = bytes_from_range(cursor, scanner->end);

	if (bytes_starts_with(rest, BYTES("//"))) {
		while (cursor < scanner->end && *cursor != '\n' && *cursor != '\r')
			cursor++;
		return cursor;
	}
	if (!bytes_starts_with(rest, BYTES("/*")))
		return cursor;
	const char *terminator = memmem(cursor + 2, rest.len - 2, "*/", 2);

	if (!terminator)
		return cursor;
	for (; cursor < terminator; cursor++)
		scanner->newline_count += *cursor == '\n';
	return terminator + 2;
}

/* Fast path for indentation, and for input that is only whitespace. */
static const char *
skip_whitespace_simd(struct scanner *scanner, const char *cursor)
{
	for (size_t len = SIMD_LANES; len == SIMD_LANES && scanner->end - cursor >= SIMD_LANES;
	     cursor += len) {
		simd_i8x16 chunk = simd_load(cursor);
		uint64_t newlines = simd_to_mask(chunk == '\n');

		len = find_lowest_bit(
		    ~(newlines | simd_to_mask((chunk == ' ') | (chunk == '\t') | (chunk == '\r'))));
		for (newlines &= (UINT64_C(1) << len) - 1; newlines != 0; newlines &= newlines - 1)
			scanner->newline_count++;
	}
	return cursor;
}

static void
skip_whitespace(struct scanner *scanner)
{
	const char *cursor = skip_whitespace_simd(scanner, scanner->cursor);

	while (cursor < scanner->end) {
		if (*cursor == ' ' || *cursor == '\t' || *cursor == '\r' || *cursor == '\n') {
			scanner->newline_count += *cursor++ == '\n';
			continue;
		}
		const char *comment_end =
		    scanner->allow_comments ? skip_comment(scanner, cursor) : cursor;

		if (comment_end == cursor)
			break;
		cursor = comment_end;
	}
	scanner->whitespace_count += cursor != scanner->cursor;
	scanner->cursor = cursor;
}

/* Skips whitespace and returns the next byte, or 0 at the end of the input. */
INLINE char
peek_byte(struct scanner *scanner)
{
	if (__builtin_expect(scanner->cursor < scanner->end && (uint8_t)*scanner->cursor > ' ' &&
	                         *scanner->cursor != '/',
	                     1))
		return *scanner->cursor;
	skip_whitespace(scanner);
	return (char)(scanner->cursor < scanner->end ? *scanner->cursor : '\0');
}

INLINE struct block_masks
compute_masks(const char *block)
{
	return (struct block_masks){BLOCK_MASK(block, c, c == '"'), BLOCK_MASK(block, c, c == '\\'),
	                            BLOCK_MASK(block, c, ' ' > c), BLOCK_MASK(block, c, c == 'n')};
}

/* Skips string content up to a quote, an uncommon escape, a control character or non-ASCII. */
INLINE const char *
skip_plain_chars(const char *cursor, const char *end, bool *escaped)
{
	cursor = avx2_is_available() ? avx2_skip_plain_chars(cursor, end, escaped)
	                             : simd_skip_plain_chars(cursor, end, escaped, compute_masks);
	if (end - cursor >= BLOCK_BYTES)
		return cursor;
	for (; end - cursor >= SIMD_LANES; cursor += SIMD_LANES) {
		simd_i8x16 chunk = simd_load(cursor);
		uint64_t special_mask =
		    simd_to_mask((chunk == '"') | (chunk == '\\') | (' ' > chunk));

		if (special_mask != 0)
			return cursor + find_lowest_bit(special_mask);
	}
	while (cursor < end && *cursor != '"' && *cursor != '\\' && (signed char)*cursor >= ' ')
		cursor++;
	return cursor;
}

/* Sets `error`, or SCAN_TRUNCATED if the input ends inside the character. Returns nullptr. */
static const char *
set_character_error(struct scanner *scanner, const char *cursor, size_t max_len,
                    enum scan_error error)
{
	struct bytes rest = bytes_from_range(cursor, scanner->end);
	bool is_truncated =
	    rest.len < max_len && !memchr(cursor, '"', rest.len) && !memchr(cursor, '\n', rest.len);

	set_error(scanner, is_truncated ? scanner->end : cursor, error);
	return nullptr;
}

/* Returns the end of the escape sequence at `cursor`, or nullptr on error. */
static const char *
skip_escape(struct scanner *scanner, const char *cursor)
{
	uint32_t code_point;

	if (scanner->end - cursor >= 2 && unescape_letter(cursor[1]))
		return cursor + 2;
	size_t len = parse_unicode_escape(bytes_from_range(cursor, scanner->end), &code_point);

	if (len == 0)
		return set_character_error(scanner, cursor, 6, SCAN_BAD_ESCAPE);
	scanner->saw_lone_surrogate |= is_surrogate(code_point);
	return cursor + len;
}

static const char *
skip_multibyte_run(struct scanner *scanner, const char *cursor)
{
	uint32_t ignored;

	for (size_t len; cursor < scanner->end && (uint8_t)*cursor >= 0x80; cursor += len) {
		len = utf8_decode(bytes_from_range(cursor, scanner->end), &ignored);
		if (len == 0)
			return set_character_error(scanner, cursor, 4, SCAN_BAD_UTF8);
	}
	return cursor;
}

static bool
scan_long_string(struct scanner *scanner, struct span *out)
{
	const char *cursor = scanner->cursor + 1;
	bool escaped = false;

	while (cursor) {
		cursor = skip_plain_chars(cursor, scanner->end, &escaped);
		if (cursor == scanner->end || (uint8_t)*cursor < ' ')
			return set_error(scanner, cursor, SCAN_CONTROL_CHARACTER);
		if (*cursor == '"') {
			*out = (struct span){bytes_from_range(scanner->cursor, cursor + 1),
			                     SPAN_STRING, escaped};
			scanner->cursor = cursor + 1;
			return true;
		}
		escaped |= *cursor == '\\';
		cursor = *cursor == '\\' ? skip_escape(scanner, cursor)
		                         : skip_multibyte_run(scanner, cursor);
	}
	return false;
}

/* Fast path: most strings are keys and short values that fit in one vector. */
INLINE bool
scan_string(struct scanner *scanner, struct span *out)
{
	const char *start = scanner->cursor;

	if (scanner->end - start > SIMD_LANES + 1) {
		simd_i8x16 chunk = simd_load(start + 1);
		uint64_t special_mask =
		    simd_to_mask((chunk == '"') | (chunk == '\\') | (' ' > chunk));
		const char *last = start + 1 + find_lowest_bit(special_mask | 1u << SIMD_LANES);

		if (*last == '"') {
			*out = (struct span){bytes_from_range(start, last + 1), SPAN_STRING, false};
			scanner->cursor = last + 1;
			return true;
		}
	}
	return scan_long_string(scanner, out);
}

/* Skips one or more digits. */
INLINE bool
skip_digits(struct scanner *scanner)
{
	const char *cursor = scanner->cursor;

	while (cursor < scanner->end && *cursor >= '0' && *cursor <= '9')
		cursor++;
	if (cursor == scanner->cursor)
		return set_error(scanner, cursor, SCAN_SYNTAX);
	scanner->cursor = cursor;
	return true;
}

INLINE bool
skip_char(struct scanner *scanner, char c)
{
	bool found = scanner->cursor < scanner->end && *scanner->cursor == c;

	scanner->cursor += found;
	return found;
}

static bool
skip_number(struct scanner *scanner)
{
	skip_char(scanner, '-');
	if (!skip_char(scanner, '0') && !skip_digits(scanner))
		return false;
	if (scanner->cursor == scanner->end ||
	    (*scanner->cursor != '.' && (*scanner->cursor | 0x20) != 'e'))
		return true;
	if (skip_char(scanner, '.') && !skip_digits(scanner))
		return false;
	if (!skip_char(scanner, 'e') && !skip_char(scanner, 'E'))
		return true;
	if (!skip_char(scanner, '+'))
		skip_char(scanner, '-');
	return skip_digits(scanner);
}

static bool
skip_literal(struct scanner *scanner, const char *literal)
{
	for (; *literal; literal++)
		if (!skip_char(scanner, *literal))
			return set_error(scanner, scanner->cursor, SCAN_SYNTAX);
	return true;
}

INLINE enum span_type
peek_type(struct scanner *scanner)
{
	static const uint8_t types[256] = {
	    ['"'] = SPAN_STRING, ['{'] = SPAN_OBJECT, ['['] = SPAN_ARRAY,  ['t'] = SPAN_TRUE,
	    ['f'] = SPAN_FALSE,  ['n'] = SPAN_NULL,   ['-'] = SPAN_NUMBER, ['0'] = SPAN_NUMBER,
	    ['1'] = SPAN_NUMBER, ['2'] = SPAN_NUMBER, ['3'] = SPAN_NUMBER, ['4'] = SPAN_NUMBER,
	    ['5'] = SPAN_NUMBER, ['6'] = SPAN_NUMBER, ['7'] = SPAN_NUMBER, ['8'] = SPAN_NUMBER,
	    ['9'] = SPAN_NUMBER,
	};

	return (enum span_type)types[(uint8_t)peek_byte(scanner)];
}

enum span_type
scanner_peek(struct scanner *scanner)
{
	return peek_type(scanner);
}

bool
scanner_enter(struct scanner *scanner)
{
	char c = peek_byte(scanner);

	if (c != '{' && c != '[')
		return set_error(scanner, scanner->cursor, SCAN_SYNTAX);
	if (scanner->depth >= JSON_MAX_DEPTH)
		return set_error(scanner, scanner->cursor, SCAN_TOO_DEEP);
	scanner->cursor++;
	scanner->depth++;
	scanner->at_first_item = true;
	return true;
}

/* Consumes a comma or `closing_bracket`. Returns true if another item follows. */
INLINE bool
advance_to_item(struct scanner *scanner, char closing_bracket)
{
	bool is_first = scanner->at_first_item;
	char c = peek_byte(scanner);

	scanner->at_first_item = false;
	if (c == ',' && !is_first) {
		scanner->cursor++;
		if (!scanner->allow_comments || peek_byte(scanner) != closing_bracket)
			return true;
	} else if (c != closing_bracket) {
		return is_first || set_error(scanner, scanner->cursor, SCAN_SYNTAX);
	}
	scanner->cursor++;
	scanner->depth--;
	return false;
}

INLINE bool
advance_to_member(struct scanner *scanner, struct span *name)
{
	if (!advance_to_item(scanner, '}'))
		return false;
	if (peek_byte(scanner) != '"' || !scan_string(scanner, name) || peek_byte(scanner) != ':')
		return set_error(scanner, scanner->cursor, SCAN_SYNTAX);
	scanner->cursor++;
	return true;
}

bool
scanner_next_member(struct scanner *scanner, struct span *name)
{
	return advance_to_member(scanner, name);
}

bool
scanner_next_element(struct scanner *scanner)
{
	return advance_to_item(scanner, ']');
}

static bool
skip_container(struct scanner *scanner, enum span_type type)
{
	struct span ignored;

	if (!scanner_enter(scanner))
		return false;
	while (type == SPAN_OBJECT ? advance_to_member(scanner, &ignored)
	                           : advance_to_item(scanner, ']'))
		if (!(peek_byte(scanner) == '"' ? scan_string(scanner, &ignored)
		                                : scanner_read_value(scanner, &ignored)))
			return false;
	return scanner->error == SCAN_OK;
}

[[gnu::noinline]] static bool
scan_non_string(struct scanner *scanner, enum span_type type, struct span *out)
{
	const char *start = scanner->cursor;
	bool ok;

	if (type == SPAN_NUMBER)
		ok = skip_number(scanner);
	else if (type == SPAN_OBJECT || type == SPAN_ARRAY)
		ok = skip_container(scanner, type);
	else if (type != SPAN_ABSENT)
		ok = skip_literal(scanner, type == SPAN_NULL   ? "null"
		                           : type == SPAN_TRUE ? "true"
		                                               : "false");
	else
		ok = set_error(scanner, scanner->cursor, SCAN_SYNTAX);
	if (ok)
		*out = (struct span){bytes_from_range(start, scanner->cursor), type, false};
	return ok;
}

bool
scanner_read_value(struct scanner *scanner, struct span *out)
{
	enum span_type type = peek_type(scanner);

	*out = (struct span){.type = SPAN_ABSENT};
	return type == SPAN_STRING ? scan_string(scanner, out)
	                           : scan_non_string(scanner, type, out);
}

bool
scanner_finish(struct scanner *scanner)
{
	peek_byte(scanner);
	if (scanner->cursor != scanner->end || scanner->depth != 0)
		return set_error(scanner, scanner->cursor, SCAN_TRAILING_TEXT);
	return scanner->error == SCAN_OK;
}

const char *
scanner_describe_error(enum scan_error error)
{
	static const char *const messages[] = {
	    [SCAN_OK] = "no error",
	    [SCAN_TRUNCATED] = "unexpected end of JSON input",
	    [SCAN_SYNTAX] = "JSON syntax error: unexpected character",
	    [SCAN_CONTROL_CHARACTER] =
	        "a string contains an unescaped newline or control character",
	    [SCAN_BAD_ESCAPE] = "a string contains an invalid escape sequence",
	    [SCAN_BAD_UTF8] = "a string is not valid UTF-8; check the encoding",
	    [SCAN_TOO_DEEP] = "JSON nesting depth exceeds the limit of 512",
	    [SCAN_TRAILING_TEXT] = "trailing data after the JSON value",
	};

	return messages[error];
}
