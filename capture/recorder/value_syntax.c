#include "capture/recorder/value_syntax.h"

#include <ctype.h>

#include "capture/recorder/credential_values.h"

/*
 * Returns true if two upper-case letters follow a lower-case one in `word`, which is rare in
 * identifiers.
 */
static bool
has_irregular_case(struct bytes word)
{
	for (size_t i = 2; i < word.len; i++)
		if (islower((unsigned char)word.ptr[i - 2]) &&
		    isupper((unsigned char)word.ptr[i - 1]) && isupper((unsigned char)word.ptr[i]))
			return true;
	return false;
}

/* Returns true if `value` is identifiers and dots, up to any bracket or terminator. */
static bool
is_member_access(struct bytes value)
{
	bool is_identifier_start = true;

	for (size_t i = 0; i < value.len && !is_one_of(value.ptr[i], "([<,;:?)]}|"); i++) {
		int character = (unsigned char)value.ptr[i];

		if (!isalpha(character) && character != '_' && character != '#' &&
		    (is_identifier_start || (!isdigit(character) && character != '.')))
			return false;
		is_identifier_start = character == '.';
	}
	return true;
}

bool
value_is_expression(struct bytes value)
{
	size_t start = 0;

	while (start < value.len && is_one_of(value.ptr[start], "*&!@$(:[{\\-~"))
		start++;
	size_t end = start;
	while (end < value.len && (isalnum((unsigned char)value.ptr[end]) || value.ptr[end] == '_'))
		end++;
	if (credential_is_random((struct bytes){value.ptr + start, end - start}))
		return false;
	if (start > 0 && is_one_of(value.ptr[0], "([{&*\\"))
		return !credential_is_random(value);
	if (end == value.len)
		return false;
	if (is_one_of(value.ptr[end], "([<,;)") || bytes_contains(value, BYTES("->")) ||
	    bytes_contains(value, BYTES("::")))
		return value.len < 12 || !credential_is_random(value);
	return value.ptr[end] == '.' && is_member_access(bytes_skip(value, start)) &&
	       !credential_is_random(value) && !has_irregular_case((struct bytes){value.ptr, end});
}

bool
value_is_plain_word(struct bytes value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!isalpha((unsigned char)value.ptr[i]) && !is_one_of(value.ptr[i], "_-$:|/?"))
			return false;
	return !credential_is_random(value) && !has_irregular_case(value);
}
