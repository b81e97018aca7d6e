#include "verify/engine/sniff.h"

#include "formats/base/buffer.h"
#include "formats/base/digest.h"
#include "formats/base/utf8.h"
#include "formats/evidence/record.h"

/* Omits the slash, which some JSON writers escape. */
#define FORMAT_PREFIX "\"ardyn-receipt"

/* `scanner` must be positioned at the value of a document's `entries`. */
static bool
starts_with_content(struct scanner *scanner)
{
	struct span name;

	return scanner_enter(scanner) && scanner_next_element(scanner) && scanner_enter(scanner) &&
	       scanner_next_member(scanner, &name) && span_equals_string(name, "content") &&
	       scanner_enter(scanner) && scanner_next_member(scanner, &name) &&
	       (span_equals_string(name, "text") || span_equals_string(name, "base64"));
}

bool
sniff_starts_as_evidence(struct bytes prefix)
{
	bool has_more = prefix.len >= SNIFF_BYTES;
	struct span name, value;

	prefix.len = has_more ? SNIFF_BYTES : prefix.len;
	struct scanner scanner = scanner_create(utf8_strip_bom(prefix));

	if (scanner_peek(&scanner) != SPAN_OBJECT || !scanner_enter(&scanner) ||
	    !scanner_next_member(&scanner, &name))
		return false;
	if (span_equals_string(name, "format"))
		return scanner_read_value(&scanner, &value) &&
		       bytes_starts_with(value.raw, BYTES(FORMAT_PREFIX));
	if (!span_equals_string(name, "record") && !span_equals_string(name, "sig") &&
	    !span_equals_string(name, "content") && !span_equals_string(name, "entries"))
		return false;
	/* If the members are sorted, a long `content` precedes the first `record`. */
	return bytes_contains(prefix, BYTES(FORMAT_PREFIX)) ||
	       (has_more &&
	        (bytes_contains(prefix, BYTES("\"salt\"")) ||
	         (span_equals_string(name, "entries") && starts_with_content(&scanner))));
}

/* `text` follows the member name "sig". */
static bool
starts_with_signature_value(struct bytes text)
{
	constexpr size_t SIGNATURE_HEX_LEN = 128;
	size_t start = 0;

	while (start < text.len && memchr(" \t\r\n:\"\\", text.ptr[start], 7))
		start++;
	return text.len - start >= SIGNATURE_HEX_LEN &&
	       hex_is_valid((struct bytes){text.ptr + start, SIGNATURE_HEX_LEN}, SIGNATURE_HEX_LEN);
}

bool
sniff_contains_signed_entry(struct bytes text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer without_nuls = {};
	struct bytes name = BYTES("\"sig");

	if (utf8_has_utf16_bom(text)) {
		for (size_t i = 0; i < text.len && i < SNIFF_BYTES; i++)
			if (text.ptr[i] != '\0')
				buffer_append_char(&without_nuls, text.ptr[i]);
		text = buffer_get_bytes(&without_nuls);
	}
	if (!bytes_contains(text, BYTES(FORMAT_PREFIX)))
		return false;
	for (;;) {
		const char *match = memmem(text.ptr, text.len, name.ptr, name.len);

		if (!match)
			return false;
		text = bytes_from_range(match + name.len, text.ptr + text.len);
		if (starts_with_signature_value(text))
			return true;
	}
}

struct span
sniff_get_declared_format(struct span value)
{
	struct span format = span_get_member(value, "format");

	return format.type != SPAN_ABSENT
	           ? format
	           : span_get_member(span_get_member(value, "record"), "format");
}

bool
sniff_claims_format(struct span value)
{
	return bytes_starts_with(sniff_get_declared_format(value).raw, BYTES(FORMAT_PREFIX)) ||
	       (span_get_member(value, "record").type == SPAN_OBJECT &&
	        span_get_member(value, "sig").type == SPAN_STRING);
}

bool
sniff_is_later_format(struct bytes format)
{
	uint64_t version;

	if (!bytes_starts_with(format, BYTES(FORMAT_FAMILY)))
		return false;
	struct bytes digits = bytes_skip(format, sizeof(FORMAT_FAMILY) - 1);

	return bytes_parse_uint(digits, UINT64_MAX, &version) && version > 1 &&
	       digits.ptr[0] != '0';
}
