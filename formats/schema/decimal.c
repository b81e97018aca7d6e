#include "formats/schema/decimal.h"

/* This exponent plus the digit count of any message fits in decimal.point (32 bits). */
constexpr size_t EXPONENT_MAX = 1000000000;
/*
 * A divisor below 2^64 has fewer factors of 2 and 5, so further zeros do not affect divisibility.
 */
constexpr int64_t SIGNIFICANT_ZEROS_MAX = 64;
/* Counts of in-memory items and characters are below 10^9. */
constexpr int32_t COUNT_MAX_DIGITS = 9;

/* Removes the exponent from `token` and stores it in *exponent. Fails above EXPONENT_MAX. */
static bool
split_exponent(struct bytes *token, int64_t *exponent)
{
	size_t index = 0;
	uint64_t magnitude = 0;

	*exponent = 0;
	while (index < token->len && (token->ptr[index] | 0x20) != 'e')
		index++;
	if (index == token->len)
		return true;
	char sign = token->ptr[index + 1];

	if (!bytes_parse_uint(bytes_skip(*token, index + (sign == '-' || sign == '+' ? 2 : 1)),
	                      EXPONENT_MAX, &magnitude))
		return false;
	*exponent = sign == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
	token->len = index;
	return true;
}

bool
decimal_parse(struct bytes token, struct arena *arena, struct decimal *out)
{
	bool is_negative = token.ptr[0] == '-';
	struct bytes digits = bytes_skip(token, is_negative);
	int64_t point;

	*out = (struct decimal){};
	if (digits.len > EXPONENT_MAX || !split_exponent(&digits, &point))
		return false;
	const char *dot = memchr(digits.ptr, '.', digits.len);
	size_t integer_len = dot ? (size_t)(dot - digits.ptr) : digits.len;

	if (dot) {
		char *joined = arena_alloc(arena, --digits.len);

		memcpy(joined, digits.ptr, integer_len);
		memcpy(joined + integer_len, dot + 1, digits.len - integer_len);
		digits.ptr = joined;
	}
	for (point += (int64_t)integer_len; digits.len > 0 && digits.ptr[0] == '0'; point--)
		digits = bytes_skip(digits, 1);
	while (digits.len > 0 && digits.ptr[digits.len - 1] == '0')
		digits.len--;
	if (digits.len > 0)
		*out = (struct decimal){digits, (int32_t)point, is_negative};
	return true;
}

static int
get_sign(const struct decimal *number)
{
	if (number->digits.len == 0)
		return 0;
	return number->is_negative ? -1 : 1;
}

int
decimal_compare(const struct decimal *a, const struct decimal *b)
{
	int sign = get_sign(a);

	if (sign != get_sign(b) || sign == 0)
		return sign - get_sign(b);
	if (a->point != b->point)
		return a->point < b->point ? -sign : sign;
	int order = bytes_compare(a->digits, b->digits);

	return sign * ((order > 0) - (order < 0));
}

/* Returns the scale for which `number` equals DIGITS * 10^scale. */
static int64_t
get_scale(const struct decimal *number)
{
	return number->point - (int64_t)number->digits.len;
}

bool
decimal_is_integer(const struct decimal *number)
{
	return get_scale(number) >= 0;
}

/* Returns `digits`, followed by `zero_count` zeros, modulo `modulus`. */
static uint64_t
compute_remainder(struct bytes digits, int64_t zero_count, uint64_t modulus)
{
	uint64_t residue = 0;

	for (size_t i = 0; i < digits.len; i++)
		residue = (residue * 10 + (uint64_t)(digits.ptr[i] - '0')) % modulus;
	for (int64_t i = 0; i < zero_count && i < SIGNIFICANT_ZEROS_MAX && residue != 0; i++)
		residue = residue * 10 % modulus;
	return residue;
}

bool
decimal_is_multiple(const struct decimal *number, const struct decimal *divisor)
{
	uint64_t modulus = compute_remainder(divisor->digits, 0, UINT64_MAX);
	int64_t zero_count = get_scale(number) - get_scale(divisor);

	if (number->digits.len == 0)
		return true;
	/*
	 * A negative zero_count would need `digits` to end in 0, and trailing zeros are stripped.
	 */
	return zero_count >= 0 && modulus > 0 &&
	       compute_remainder(number->digits, zero_count, modulus) == 0;
}

size_t
decimal_to_count(const struct decimal *number)
{
	return number->point > COUNT_MAX_DIGITS
	           ? SIZE_MAX
	           : (size_t)compute_remainder(number->digits, get_scale(number), UINT64_MAX);
}
