/* Locale-independent replacements for <ctype.h> and strcasecmp(). `c` may be any int or char. */
#ifndef FORMATS_BASE_ASCII_H
#define FORMATS_BASE_ASCII_H

#include "formats/base/bytes.h"

static inline bool
ascii_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool
ascii_is_upper(int c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool
ascii_is_lower(int c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool
ascii_is_alpha(int c)
{
	return ascii_is_lower(c | 0x20);
}

static inline bool
ascii_is_alnum(int c)
{
	return ascii_is_alpha(c) || ascii_is_digit(c);
}

static inline bool
ascii_is_xdigit(int c)
{
	return ascii_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static inline char
ascii_to_lower(int c)
{
	return (char)(ascii_is_upper(c) ? c | 0x20 : c);
}

bool ascii_equal_nocase(struct bytes a, struct bytes b);
bool ascii_starts_with_nocase(struct bytes text, const char *prefix);

static inline bool
ascii_strings_equal_nocase(const char *a, const char *b)
{
	return ascii_equal_nocase(bytes_from_string(a), bytes_from_string(b));
}

#endif
