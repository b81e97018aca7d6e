#include "formats/base/utf8.h"

#include "formats/base/simd.h"

size_t
utf8_decode(struct bytes text, uint32_t *code_point)
{
	static const uint32_t min_code_points[] = {0, 0, 0x80, 0x800, 0x10000};

	*code_point = UTF8_REPLACEMENT;
	if (text.len == 0)
		return 0;
	uint32_t value = (uint8_t)text.ptr[0];

	if (value < 0x80) {
		*code_point = value;
		return 1;
	}
	size_t len = value >= 0xF0 ? 4 : value >= 0xE0 ? 3 : 2;

	if (value < 0xC2 || value > 0xF4 || text.len < len)
		return 0;
	value &= 0x7Fu >> len;
	for (size_t i = 1; i < len; i++) {
		if ((text.ptr[i] & 0xC0) != 0x80)
			return 0;
		value = value << 6 | (uint32_t)(text.ptr[i] & 0x3F);
	}
	if (value < min_code_points[len] || value > 0x10FFFF ||
	    (value >= 0xD800 && value <= 0xDFFF))
		return 0;
	*code_point = value;
	return len;
}

size_t
utf8_encode(char *out, uint32_t code_point)
{
	static const uint8_t lead_bytes[] = {0, 0, 0xC0, 0xE0, 0xF0};
	size_t len = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;

	for (size_t i = len - 1; i > 0; i--, code_point >>= 6)
		out[i] = (char)(0x80 | (code_point & 0x3F));
	out[0] = (char)(lead_bytes[len] | code_point);
	return len;
}

size_t
utf8_count_leading_ascii(struct bytes text)
{
	size_t offset = 0;

	for (; text.len - offset >= SIMD_LANES; offset += SIMD_LANES) {
		uint64_t non_ascii = simd_to_mask(simd_load(text.ptr + offset) < 0);

		if (non_ascii != 0)
			return offset + find_lowest_bit(non_ascii);
	}
	while (offset < text.len && (uint8_t)text.ptr[offset] < 0x80)
		offset++;
	return offset;
}

static size_t
count_valid_bytes(struct bytes text)
{
	size_t offset = 0;
	uint32_t ignored;

	for (size_t run_len = 1; offset < text.len && run_len > 0; offset += run_len) {
		struct bytes rest = bytes_skip(text, offset);

		run_len = (uint8_t)rest.ptr[0] < 0x80 ? utf8_count_leading_ascii(rest)
		                                      : utf8_decode(rest, &ignored);
	}
	return offset;
}

bool
utf8_is_valid(struct bytes text)
{
	return count_valid_bytes(text) == text.len;
}

void
utf8_append_lossy(struct buffer *out, struct bytes text)
{
	while (text.len > 0) {
		size_t len = count_valid_bytes(text);

		buffer_append(out, (struct bytes){text.ptr, len});
		if (len == text.len)
			break;
		buffer_append(out, BYTES("\xEF\xBF\xBD"));
		text = bytes_skip(text, len + 1);
	}
}

struct bytes
utf8_truncate(struct bytes text, size_t max_len)
{
	if (text.len <= max_len)
		return text;
	while (max_len > 0 && (text.ptr[max_len] & 0xC0) == 0x80)
		max_len--;
	return (struct bytes){text.ptr, max_len};
}

void
utf8_append_truncated(struct buffer *out, struct bytes text, size_t max_len)
{
	buffer_append(out, utf8_truncate(text, max_len));
	if (text.len > max_len)
		buffer_append_string(out, "...");
}

struct bytes
utf8_strip_bom(struct bytes text)
{
	return bytes_starts_with(text, BYTES(UTF8_BOM)) ? bytes_skip(text, sizeof(UTF8_BOM) - 1)
	                                                : text;
}

bool
utf8_has_utf16_bom(struct bytes text)
{
	return bytes_starts_with(text, BYTES("\xFF\xFE")) ||
	       bytes_starts_with(text, BYTES("\xFE\xFF"));
}

bool
utf8_check_bom(struct bytes *text, struct error *err)
{
	*text = utf8_strip_bom(*text);
	return !utf8_has_utf16_bom(*text) || FAIL(err, UTF16_ERROR_MESSAGE);
}

bool
utf8_is_ascii(struct bytes text)
{
	return utf8_count_leading_ascii(text) == text.len;
}
