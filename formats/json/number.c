#include "formats/json/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "formats/base/ascii.h"
#include "formats/base/memory.h"

/* Greater than any message's length, so clamping an exponent to it does not change the result. */
constexpr uint64_t EXPONENT_CLAMP = 1000000000000;

static int64_t
parse_exponent(struct bytes text)
{
	bool is_negative = text.ptr[0] == '-';
	uint64_t magnitude;

	if (!bytes_parse_uint(bytes_skip(text, is_negative || text.ptr[0] == '+'), EXPONENT_CLAMP,
	                      &magnitude))
		magnitude = EXPONENT_CLAMP;
	return is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
}

static bool
multiply_by_power_of_ten(uint64_t *value, int64_t exponent)
{
	for (; exponent > 0 && *value != 0; exponent--) {
		*value *= 10;
		if (*value > NUMBER_MAX_SAFE)
			return false;
	}
	return true;
}

bool
number_to_integer(struct bytes token, int64_t *out)
{
	bool is_negative = token.ptr[0] == '-', in_fraction = false;
	uint64_t value = 0;
	int64_t zero_count = 0, exponent = 0; /* the number is value * 10^(zeros + exponent) */

	*out = 0;
	for (size_t i = is_negative; i < token.len; i++) {
		char c = token.ptr[i];

		if (c == 'e' || c == 'E') {
			exponent += parse_exponent(bytes_skip(token, i + 1));
			break;
		}
		if (c == '.') {
			in_fraction = true;
			continue;
		}
		exponent -= in_fraction;
		zero_count++;
		if (c == '0')
			continue;
		if (!multiply_by_power_of_ten(&value, zero_count))
			return false;
		value += (uint64_t)(c - '0');
		zero_count = 0;
	}
	if (value > NUMBER_MAX_SAFE || (value != 0 && zero_count + exponent < 0) ||
	    !multiply_by_power_of_ten(&value, zero_count + exponent))
		return false;
	*out = is_negative ? -(int64_t)value : (int64_t)value;
	return true;
}

/* Only strtod()'s decimal point depends on the locale, so "1.25e3" is passed as "125e1". */
double
number_to_double(struct bytes token)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	size_t mantissa_len = 0;

	while (mantissa_len < token.len && ascii_to_lower(token.ptr[mantissa_len]) != 'e')
		mantissa_len++;
	struct bytes integer = {}, fraction = {token.ptr, mantissa_len};

	bytes_split(&fraction, '.', &integer);
	int64_t exponent = -(int64_t)fraction.len;

	if (mantissa_len < token.len)
		exponent += parse_exponent(bytes_skip(token, mantissa_len + 1));
	buffer_append(&text, integer);
	buffer_append(&text, fraction);
	buffer_append_string(&text, exponent < 0 ? "e-" : "e");
	buffer_append_uint(&text, (uint64_t)(exponent < 0 ? -exponent : exponent));
	return strtod(buffer_get_string(&text), nullptr);
}

/* The number is digits * 10^exponent. */
struct decimal {
	unsigned long long digits;
	int exponent;
};

static bool
is_round_trip_exact(struct decimal decimal, double value)
{
	char text[40];

	snprintf(text, sizeof(text), "%llue%d", decimal.digits, decimal.exponent);
	return strtod(text, nullptr) == value;
}

static struct decimal
round_to_digits(double value, int digit_count)
{
	struct decimal decimal = {};
	char text[40];
	const char *cursor = text;

	snprintf(text, sizeof(text), "%.*e", digit_count - 1, value);
	for (; *cursor != 'e'; cursor++)
		if (ascii_is_digit(*cursor))
			decimal.digits = decimal.digits * 10 + (unsigned)(*cursor - '0');
	decimal.exponent = (int)parse_exponent(bytes_from_string(cursor + 1)) - (digit_count - 1);
	return decimal;
}

static struct decimal
find_shortest_decimal(double value)
{
	/* 15 digits round-trip through a normal double, so a shorter form has trailing zeros. */
	for (int digit_count = value < DBL_MIN ? 1 : DBL_DIG;; digit_count++) {
		struct decimal decimal = round_to_digits(value, digit_count);

		if (digit_count >= DBL_DECIMAL_DIG || is_round_trip_exact(decimal, value))
			return decimal;
		/*
		 * At a power of two, the rounding interval is twice as wide above `value` as below
		 * it, and may contain the next decimal.
		 */
		decimal.digits++;
		if (is_round_trip_exact(decimal, value))
			return decimal;
	}
}

void
number_append_double(struct buffer *out, double value)
{
	static const char zeros[] = "000000000000000000000";
	char digits[24];

	if (value == 0) {
		buffer_append_char(out, '0');
		return;
	}
	if (value < 0)
		buffer_append_char(out, '-');
	struct decimal decimal = find_shortest_decimal(fabs(value));

	for (; decimal.digits % 10 == 0; decimal.exponent++)
		decimal.digits /= 10;
	int count = snprintf(digits, sizeof(digits), "%llu", decimal.digits);
	int point_position = count + decimal.exponent;

	if (count <= point_position && point_position <= 21)
		buffer_printf(out, "%s%.*s", digits, point_position - count, zeros);
	else if (0 < point_position && point_position <= 21)
		buffer_printf(out, "%.*s.%s", point_position, digits, digits + point_position);
	else if (-6 < point_position && point_position <= 0)
		buffer_printf(out, "0.%.*s%s", -point_position, zeros, digits);
	else
		buffer_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1,
		              point_position - 1);
}
