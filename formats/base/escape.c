#include "formats/base/escape.h"

#include "formats/base/simd.h"
#include "formats/base/utf8.h"

/* Matches control characters, line separators and Unicode's default-ignorable code points. */
static bool
is_invisible(uint32_t code_point)
{
	static const uint32_t ranges[][2] = {
	    {0x00, 0x1F},     {0x7F, 0x9F},       {0xAD, 0xAD},       {0x34F, 0x34F},
	    {0x61C, 0x61C},   {0x115F, 0x1160},   {0x17B4, 0x17B5},   {0x180B, 0x180F},
	    {0x200B, 0x200F}, {0x2028, 0x202E},   {0x2060, 0x206F},   {0x3164, 0x3164},
	    {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0},   {0xFFF0, 0xFFFB},
	    {0xFFFE, 0xFFFF}, {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
	};

	for (size_t i = 0; i < COUNT_OF(ranges) && code_point >= ranges[i][0]; i++)
		if (code_point <= ranges[i][1])
			return true;
	return false;
}

static void
append_escape_sequence(struct buffer *out, uint32_t code_point)
{
	if (code_point == '\n' || code_point == '\r' || code_point == '\t')
		buffer_append_string(out, code_point == '\n'   ? "\\n"
		                          : code_point == '\r' ? "\\r"
		                                               : "\\t");
	else
		buffer_printf(out, code_point > 0xFFFF ? "\\u{%x}" : "\\u%04x", code_point);
}

/* Returns the replacement for the printable ASCII character `c`, or nullptr to copy `c`. */
typedef const char *replace_fn(char c);

/* Fast path: counts leading printable ASCII bytes among the next SIMD_LANES bytes of `text`. */
static size_t
count_printable_ascii(struct bytes text)
{
	if (text.len < SIMD_LANES)
		return 0;
	simd_i8x16 chunk = simd_load(text.ptr);

	return find_lowest_bit(simd_to_mask((chunk < ' ') | (chunk == 0x7F)) | 1u << SIMD_LANES);
}

static inline void
append_escaped(struct buffer *out, struct bytes text, replace_fn *replace)
{
	const char *unwritten = text.ptr;

	for (size_t len; text.len > 0; text = bytes_skip(text, len)) {
		len = replace ? 0 : count_printable_ascii(text);
		if (len > 0)
			continue;
		uint32_t code_point = (uint8_t)text.ptr[0];
		bool is_printable = code_point >= ' ' && code_point <= '~';
		const char *replacement = is_printable && replace ? replace(text.ptr[0]) : nullptr;

		len = is_printable ? 1 : utf8_decode(text, &code_point);
		if (is_printable ? !replacement : len > 0 && !is_invisible(code_point))
			continue;
		buffer_append(out, bytes_from_range(unwritten, text.ptr));
		if (replacement) {
			buffer_append_string(out, replacement);
		} else if (len > 0) {
			append_escape_sequence(out, code_point);
		} else {
			buffer_printf(out, "\\x%02x", (uint8_t)text.ptr[0]);
			len = 1;
		}
		unwritten = text.ptr + len;
	}
	if (unwritten)
		buffer_append(out, bytes_from_range(unwritten, text.ptr));
}

void
escape_terminal(struct buffer *out, struct bytes text)
{
	append_escaped(out, text, nullptr);
}

static const char *
replace_in_markup(char c)
{
	static const char *const entities[128] = {
	    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	return entities[(int)c];
}

void
escape_markup(struct buffer *out, struct bytes text)
{
	append_escaped(out, text, replace_in_markup);
}

static const char *
replace_in_code_span(char c)
{
	/* A code span cannot escape a backtick, and a preceding backslash could cancel "\|". */
	return c == '`' ? "\\u0060" : c == '|' ? "\\u007c" : nullptr;
}

/* GitHub autolinks URLs, @mentions and #references everywhere except in a code span. */
void
escape_markdown(struct buffer *out, struct bytes text)
{
	if (text.len == 0)
		return;
	buffer_append_char(out, '`');
	append_escaped(out, text, replace_in_code_span);
	buffer_append_char(out, '`');
}
