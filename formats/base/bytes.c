#include "formats/base/bytes.h"

#include <stdckdint.h>

#include "formats/base/ascii.h"

int
bytes_compare(struct bytes a, struct bytes b)
{
	size_t common_len = a.len < b.len ? a.len : b.len;
	int order = common_len > 0 ? memcmp(a.ptr, b.ptr, common_len) : 0;

	return order != 0 ? order : COMPARE(a.len, b.len);
}

bool
bytes_contains(struct bytes bytes, struct bytes substring)
{
	return substring.len == 0 || (bytes.len > 0 && memmem(bytes.ptr, bytes.len, substring.ptr,
	                                                      substring.len) != nullptr);
}

bool
bytes_ends_with_nocase(struct bytes bytes, const char *suffix)
{
	size_t len = strlen(suffix);

	return bytes.len >= len &&
	       (len == 0 || ascii_starts_with_nocase(bytes_skip(bytes, bytes.len - len), suffix));
}

static bool
is_whitespace(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct bytes
bytes_trim(struct bytes bytes)
{
	while (bytes.len > 0 && is_whitespace(bytes.ptr[0]))
		bytes = bytes_skip(bytes, 1);
	while (bytes.len > 0 && is_whitespace(bytes.ptr[bytes.len - 1]))
		bytes.len--;
	return bytes;
}

bool
bytes_split(struct bytes *rest, char separator, struct bytes *field)
{
	if (rest->len == 0)
		return false;
	const char *match = memchr(rest->ptr, separator, rest->len);

	*field = match ? bytes_from_range(rest->ptr, match) : *rest;
	*rest = bytes_skip(*rest, field->len + (match != nullptr));
	return true;
}

bool
bytes_parse_uint(struct bytes digits, uint64_t max, uint64_t *out)
{
	uint64_t number = 0;

	*out = 0;
	for (size_t i = 0; i < digits.len; i++) {
		unsigned digit = (unsigned)(digits.ptr[i] - '0');

		if (digit > 9 || ckd_mul(&number, number, 10) || ckd_add(&number, number, digit))
			return false;
	}
	if (digits.len == 0 || number > max)
		return false;
	*out = number;
	return true;
}
