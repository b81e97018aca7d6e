#include "capture/recorder/credential_values.h"

#include <ctype.h>
#include <strings.h>

/* Below these lengths, a value of each kind is more often a word or a number than a secret. */
constexpr size_t PASSWORD_MIN_BYTES = 4;
constexpr size_t KEY_MIN_BYTES = 8;
constexpr size_t RANDOM_MIN_BYTES = 16;
constexpr size_t VARIABLE_MIN_BYTES = 8;

#define KEYWORDS                                                                                   \
	" true false yes no on off null none nil nullptr undefined required optional enabled "     \
	"disabled string str bytes int bool boolean number any object text [masked] redacted "     \
	"[redacted] hidden empty default unknown "

static bool
has_character_class(struct bytes value, int (*is_in_class)(int))
{
	for (size_t i = 0; i < value.len; i++)
		if (is_in_class((unsigned char)value.ptr[i]))
			return true;
	return false;
}

bool
credential_is_random(struct bytes value)
{
	size_t score = 0;

	for (size_t i = 1; i < value.len; i++) {
		int previous = (unsigned char)value.ptr[i - 1],
		    character = (unsigned char)value.ptr[i];

		if (isspace(character))
			return false;
		if ((isdigit(previous) && isalpha(character)) ||
		    (isalpha(previous) && isdigit(character)))
			score += 2;
		else if (islower(previous) && isupper(character))
			score++;
	}
	return score >= 5 && score * 4 >= value.len;
}

/* Matches ${NAME}, $(command), $NAME, {{ name }}, {name}, <name>, %NAME%, %s and %(name)s. */
static bool
is_variable_reference(struct bytes value)
{
	if (value.len < 2)
		return false;
	char first = value.ptr[0], second = value.ptr[1], last = value.ptr[value.len - 1];
	if ((first == '$' || first == '#') && (second == '{' || second == '('))
		return true;
	if (first == '{' && second == '{')
		return true;
	if (credential_is_random(value))
		return false;
	if (bytes_starts_with(value, BYTES("&lt;")))
		return true;
	if (first == '$')
		return !has_character_class(value, isdigit) || !has_character_class(value, islower);
	return (first == '{' && last == '}') || (first == '<' && last == '>') ||
	       (first == '[' && last == ']') || (first == '%' && (last == '%' || last == 's'));
}

bool
credential_is_placeholder(struct bytes value)
{
	size_t other_count = 0;

	if (is_variable_reference(value) || credential_is_word_in(value, KEYWORDS))
		return true;
	for (size_t i = 0; i < value.len; i++)
		other_count += !memchr("xX*.-_# ", value.ptr[i], 8);
	if (other_count == 0)
		return true;
	if (has_character_class(value, isdigit) || credential_is_random(value))
		return false;
	if (value.len > 4 && strncasecmp(value.ptr, "your", 4) == 0)
		return true;
	/* In password=db_password and TOKEN = "access_token", the value is another name. */
	return credential_classify_name(value) != CREDENTIAL_NONE;
}

static bool
is_path_or_url(struct bytes value)
{
	if (bytes_contains(value, BYTES("://")))
		return true;
	if (bytes_starts_with(value, BYTES("./")) || bytes_starts_with(value, BYTES("~/")) ||
	    bytes_starts_with(value, BYTES("../")))
		return true;
	if (value.len > 3 && value.ptr[1] == ':' && value.ptr[2] == '\\')
		return true;
	/* One base64 value in 64 also starts with a slash. */
	return bytes_starts_with(value, BYTES("/")) &&
	       (!credential_is_random(value) || !has_character_class(value, isupper) ||
	        memchr(value.ptr, '.', value.len));
}

/* A cryptocurrency token is identified by the public address of its contract. */
static bool
is_contract_address(struct bytes value)
{
	return value.len == 42 && bytes_starts_with(value, BYTES("0x"));
}

bool
credential_is_secret_literal(enum credential_kind kind, struct bytes value)
{
	if (kind <= CREDENTIAL_GENERIC || value.len < PASSWORD_MIN_BYTES)
		return false;
	if (credential_is_placeholder(value) || is_path_or_url(value))
		return false;
	if (kind == CREDENTIAL_PASSWORD)
		return has_character_class(value, isalnum);
	if (kind == CREDENTIAL_SECRET)
		return value.len >= KEY_MIN_BYTES && !has_character_class(value, isspace);
	return value.len >= RANDOM_MIN_BYTES && credential_is_random(value) &&
	       !memchr(value.ptr, '(', value.len) && !is_contract_address(value);
}

bool
credential_is_secret_member(enum credential_kind kind, struct bytes value)
{
	if (kind < CREDENTIAL_HEADER)
		return credential_is_secret_literal(kind, value);
	return value.len > 0 && !credential_is_word_in(value, " true false [masked] ") &&
	       !(bytes_starts_with(value, BYTES("${")) && value.ptr[value.len - 1] == '}' &&
	         !memchr(value.ptr, '-', value.len));
}

bool
credential_is_secret_variable(struct bytes name, struct bytes value)
{
	enum credential_kind kind = credential_classify_name(name);

	if (kind == CREDENTIAL_NONE || value.len < VARIABLE_MIN_BYTES)
		return false;
	if (credential_is_word_in(value, KEYWORDS "password ") || is_path_or_url(value))
		return false;
	if (kind >= CREDENTIAL_HEADER)
		return true;
	if (bytes_ends_with_nocase(name, "_PASS") || bytes_ends_with_nocase(name, "_TOKEN"))
		return has_character_class(value, isalpha);
	return has_character_class(value, isalpha) &&
	       (value.len >= RANDOM_MIN_BYTES || has_character_class(value, isdigit));
}
