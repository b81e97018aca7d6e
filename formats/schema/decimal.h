/* JSON numbers as exact decimals, so that 0.3 is a multiple of 0.1. */
#ifndef FORMATS_SCHEMA_DECIMAL_H
#define FORMATS_SCHEMA_DECIMAL_H

#include "formats/base/arena.h"

/* remainder * 10 + digit must fit in 64 bits. A double has 17 significant digits. */
constexpr size_t DECIMAL_DIVISOR_MAX_DIGITS = 18;

/* The value is 0.DIGITS * 10^point. `digits` has no leading or trailing 0, and is empty for 0. */
struct decimal {
	struct bytes digits;
	int32_t point;
	bool is_negative;
};

/*
 * Parses the JSON number `token`. `out` borrows from `token` or `arena`. Returns false if the
 * exponent's magnitude exceeds 10^9.
 */
[[nodiscard]] bool decimal_parse(struct bytes token, struct arena *arena, struct decimal *out);
int decimal_compare(const struct decimal *a, const struct decimal *b);
bool decimal_is_integer(const struct decimal *number);
/* `divisor` must be nonzero and have at most DECIMAL_DIVISOR_MAX_DIGITS digits. */
bool decimal_is_multiple(const struct decimal *number, const struct decimal *divisor);
/* Converts the non-negative integer `number`. Returns SIZE_MAX if it is 10^9 or more. */
size_t decimal_to_count(const struct decimal *number);

#endif
