#include "formats/json/span.h"

#include "formats/base/utf8.h"
#include "formats/json/string_avx2.h"
#include "formats/json/string_simd.h"

bool
span_parse(struct bytes text, struct span *out, struct error *err)
{
	struct scanner scanner = scanner_create(text);

	if (scanner_read_value(&scanner, out) && scanner_finish(&scanner))
		return true;
	*out = NO_SPAN;
	if (err)
		error_set(err, "line %zu: %s", scanner.newline_count + 1,
		          scanner_describe_error(scanner.error));
	return false;
}

struct scanner
span_iterate(struct span container)
{
	struct scanner iterator = scanner_create(container.raw);

	/* The text is already validated, possibly by a scanner that allowed comments. */
	iterator.allow_comments = true;
	scanner_enter(&iterator);
	return iterator;
}

bool
span_next_member(struct scanner *iterator, struct span *name, struct span *value)
{
	return iterator->depth > 0 && iterator->end[-1] == '}' &&
	       scanner_next_member(iterator, name) && scanner_read_value(iterator, value);
}

bool
span_next_element(struct scanner *iterator, struct span *value)
{
	return iterator->depth > 0 && iterator->end[-1] == ']' && scanner_next_element(iterator) &&
	       scanner_read_value(iterator, value);
}

struct span
span_get_member(struct span object, const char *name)
{
	struct scanner iterator = span_iterate(object);
	struct span key, value;

	while (span_next_member(&iterator, &key, &value))
		if (span_equals_string(key, name))
			return value;
	return NO_SPAN;
}

uint32_t
span_next_code_point(struct bytes *contents)
{
	uint32_t code_point = (uint8_t)contents->ptr[0];
	size_t len = 1;

	if (code_point >= 0x80) {
		len = utf8_decode(*contents, &code_point);
	} else if (code_point == '\\') {
		code_point = (uint8_t)unescape_letter(contents->ptr[1]);
		len = code_point != 0 ? 2 : parse_unicode_escape(*contents, &code_point);
	}
	*contents = bytes_skip(*contents, len);
	return code_point;
}

/*
 * Decodes the first `len` bytes of `block`, and the remainder of an escape that starts in them, to
 * *out. Every copy is BLOCK_BYTES long, so `block` and *out must each have two blocks available.
 * Returns the number of bytes consumed.
 */
static inline size_t
unescape_block(const char *block, size_t len, char **out)
{
	uint64_t escape_mask = find_escape_starts(BLOCK_MASK(block, c, c == '\\'));
	char *dest = *out;
	size_t copied = 0;

	for (; escape_mask != 0; escape_mask &= escape_mask - 1) {
		size_t offset = find_lowest_bit(escape_mask);

		memcpy(dest, block + copied, BLOCK_BYTES);
		dest += offset - copied;
		*dest = unescape_letter(block[offset + 1]);
		if (*dest == 0) {
			uint32_t code_point;

			offset +=
			    parse_unicode_escape((struct bytes){block + offset, 12}, &code_point);
			*out = dest + utf8_encode(dest, is_surrogate(code_point) ? UTF8_REPLACEMENT
			                                                         : code_point);
			return offset;
		}
		dest++;
		copied = offset + 2;
	}
	if (copied < len) {
		memcpy(dest, block + copied, BLOCK_BYTES);
		dest += len - copied;
		copied = len;
	}
	*out = dest;
	return copied;
}

constexpr size_t SCRATCH_BYTES = 4 * KIB;

size_t
span_unescape(struct span string, char *out)
{
	/* Block copies overrun their length, so in-place decoding would overwrite unread input. */
	char scratch[SCRATCH_BYTES + 2 * BLOCK_BYTES], padded[2 * BLOCK_BYTES];
	struct bytes rest = span_strip_quotes(string);
	size_t written = 0;

	if (!string.escaped) {
		memmove(out, rest.ptr, rest.len);
		return rest.len;
	}
	while (rest.len > 0) {
		char *dest = scratch;

		while (rest.len > 0 && dest < scratch + SCRATCH_BYTES) {
			const char *block = rest.ptr;
			size_t available = (size_t)(scratch + SCRATCH_BYTES - dest), consumed = 0;
			size_t len = rest.len < BLOCK_BYTES ? rest.len : BLOCK_BYTES;

			if (rest.len < sizeof(padded))
				block =
				    memcpy(memset(padded, 0, sizeof(padded)), rest.ptr, rest.len);
			if (avx2_is_available())
				consumed = avx2_unescape(
				    block, rest.len < available ? rest.len : available, &dest);
			rest = bytes_skip(rest, consumed > 0 ? consumed
			                                     : unescape_block(block, len, &dest));
		}
		memcpy(out + written, scratch, (size_t)(dest - scratch));
		written += (size_t)(dest - scratch);
	}
	return written;
}

struct bytes
span_decode_string(struct span string, struct arena *arena)
{
	if (string.type != SPAN_STRING)
		return NO_BYTES;
	if (!string.escaped)
		return span_strip_quotes(string);
	char *text = arena_alloc(arena, string.raw.len);

	return (struct bytes){text, span_unescape(string, text)};
}

void
span_append_decoded(struct buffer *out, struct span string)
{
	if (string.type != SPAN_STRING)
		return;
	size_t len = span_unescape(string, buffer_reserve(out, string.raw.len));

	out->len += len;
}

bool
span_equals_escaped(struct span string, struct bytes text)
{
	struct bytes contents = span_strip_quotes(string);

	while (contents.len > 0) {
		uint32_t code_point = span_next_code_point(&contents);
		char encoded[4];
		size_t len =
		    utf8_encode(encoded, is_surrogate(code_point) ? UTF8_REPLACEMENT : code_point);

		if (!bytes_starts_with(text, (struct bytes){encoded, len}))
			return false;
		text = bytes_skip(text, len);
	}
	return text.len == 0;
}

/* A surrogate pair sorts by its high unit, which is below U+E000, and then by its low unit. */
static uint32_t
get_utf16_sort_key(uint32_t code_point)
{
	return code_point < 0x10000
	           ? code_point << 16
	           : (0xD7C0 + (code_point >> 10)) << 16 | (0xDC00 + (code_point & 0x3FF));
}

int
span_compare(struct span a, struct span b)
{
	struct bytes left = span_strip_quotes(a), right = span_strip_quotes(b);

	while (left.len > 0 && right.len > 0) {
		uint32_t left_char = span_next_code_point(&left),
		         right_char = span_next_code_point(&right);

		if (left_char != right_char)
			return get_utf16_sort_key(left_char) < get_utf16_sort_key(right_char) ? -1
			                                                                      : 1;
	}
	return (left.len > 0) - (right.len > 0);
}
