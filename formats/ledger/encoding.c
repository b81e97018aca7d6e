#include "formats/ledger/encoding.h"

#include <sodium.h>

#include "formats/base/utf8.h"
#include "formats/json/number.h"

constexpr int BASE64 = sodium_base64_VARIANT_ORIGINAL;

bool
encoding_parse_number(struct bytes text, uint64_t *number)
{
	if (text.len > 1 && text.ptr[0] == '0')
		return false;
	return bytes_parse_uint(text, NUMBER_MAX_SAFE, number);
}

bool
encoding_parse_base64(struct bytes text, uint8_t *data, size_t capacity, size_t *len)
{
	uint8_t block[96];
	constexpr size_t block_text_len = sizeof(block) / 3 * 4;

	*len = 0;
	/* libsodium decodes a byte above 0x7F as if it were '/'. */
	if (!utf8_is_ascii(text))
		return false;
	while (text.len > 0) {
		size_t text_len = text.len < block_text_len ? text.len : block_text_len;
		size_t block_len;

		if (sodium_base642bin(block, sizeof(block), text.ptr, text_len, nullptr, &block_len,
		                      nullptr, BASE64) != 0)
			return false;
		text = bytes_skip(text, text_len);
		if (text.len > 0 && block_len < sizeof(block))
			return false;
		if (*len < capacity)
			memcpy(data + *len, block,
			       block_len < capacity - *len ? block_len : capacity - *len);
		*len += block_len;
	}
	return true;
}

void
encoding_append_base64(struct buffer *out, const uint8_t *data, size_t len)
{
	size_t size_with_nul = sodium_base64_encoded_len(len, BASE64);

	sodium_bin2base64(buffer_reserve(out, size_with_nul), size_with_nul, data, len, BASE64);
	out->len += size_with_nul - 1;
}

bool
encoding_parse_hash(struct bytes text, struct merkle_hash *hash)
{
	size_t len;

	return encoding_parse_base64(text, hash->bytes, sizeof(hash->bytes), &len) &&
	       len == sizeof(hash->bytes);
}

void
encoding_append_hash(struct buffer *out, const struct merkle_hash *hash)
{
	encoding_append_base64(out, hash->bytes, sizeof(hash->bytes));
}
