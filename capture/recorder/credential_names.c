#include "capture/recorder/credential_names.h"

#include <ctype.h>
#include <strings.h>

constexpr size_t WORD_MAX_BYTES = 24;

/* Words that can follow the noun without changing its meaning, as in SECRET_KEY_BASE. */
#define NAME_SUFFIXES                                                                              \
	" value base b hex plain prod production dev staging test live old new confirm "           \
	"confirmation data "
#define PASSWORD_QUALIFIERS                                                                        \
	" db database mysql pg postgres redis mongo smtp mail email ftp ssh ldap admin root user " \
	"proxy auth key store keystore rabbitmq sql "
#define TOKEN_QUALIFIERS                                                                           \
	" access refresh id auth oauth api bearer session security secret private bot personal "   \
	"github gh gitlab slack npm vault "
#define TOKEN_EXCEPTIONS                                                                           \
	" page next prev previous pagination paging continuation continue cursor progress sync "   \
	"resume resumption delta skip scroll cancel cancellation idempotency change start end "    \
	"max from to sell buy base quote key "
#define KEY_QUALIFIERS                                                                             \
	" api secret private priv signing encryption master account subscription shared hmac "     \
	"auth "
#define KEY_EXCEPTIONS                                                                             \
	" public pub publishable cache primary foreign sort partition row hash idempotency "       \
	"object issue project gpg host "
#define BOOLEAN_PREFIXES " is has use require requires show hide allow enable need needs "

struct credential_noun {
	const char *word;
	enum credential_kind kind;
	const char *qualifiers; /* preceding words that select `qualified_kind` */
	enum credential_kind qualified_kind;
	const char *exceptions; /* preceding words that select CREDENTIAL_NONE */
};

/* A noun also matches the end of a word, as in PGPASSWORD and apikey. */
static const struct credential_noun credential_nouns[] = {
    {.word = "password", .kind = CREDENTIAL_PASSWORD},
    {.word = "passwd", .kind = CREDENTIAL_PASSWORD},
    {.word = "passphrase", .kind = CREDENTIAL_PASSWORD},
    {.word = "passcode", .kind = CREDENTIAL_PASSWORD},
    {.word = "requirepass", .kind = CREDENTIAL_PASSWORD},
    {.word = "secret", .kind = CREDENTIAL_SECRET},
    {.word = "authorization", .kind = CREDENTIAL_HEADER},
    {.word = "cookie", .kind = CREDENTIAL_HEADER},
    {"pass", CREDENTIAL_AMBIGUOUS, PASSWORD_QUALIFIERS, CREDENTIAL_PASSWORD, nullptr},
    {"pwd", CREDENTIAL_AMBIGUOUS, PASSWORD_QUALIFIERS, CREDENTIAL_PASSWORD, " old "},
    {"pw", CREDENTIAL_AMBIGUOUS, PASSWORD_QUALIFIERS, CREDENTIAL_PASSWORD, nullptr},
    {"token", CREDENTIAL_AMBIGUOUS, TOKEN_QUALIFIERS, CREDENTIAL_SECRET, TOKEN_EXCEPTIONS},
    {"pat", CREDENTIAL_AMBIGUOUS, TOKEN_QUALIFIERS, CREDENTIAL_SECRET, nullptr},
    {"key", CREDENTIAL_GENERIC, KEY_QUALIFIERS, CREDENTIAL_SECRET, KEY_EXCEPTIONS},
    {.word = "auth", .kind = CREDENTIAL_AMBIGUOUS},
    {.word = "credential", .kind = CREDENTIAL_AMBIGUOUS},
    {.word = "credentials", .kind = CREDENTIAL_AMBIGUOUS},
    {.word = "sig", .kind = CREDENTIAL_GENERIC},
};

/* Prefilter with a bit for the last three letters of each noun and suffix. */
static uint32_t suffix_filter[32][32];
static size_t noun_lengths[COUNT_OF(credential_nouns)];

static void
add_filter_suffix(const char *end, size_t len)
{
	for (int third_last = 0; third_last < 32; third_last++)
		if (len < 3 || third_last == (end[-3] & 31))
			suffix_filter[end[-1] & 31][end[-2] & 31] |= UINT32_C(1) << third_last;
}

[[gnu::constructor]] static void
build_suffix_filter(void)
{
	struct bytes suffix;

	for (size_t i = 0; i < COUNT_OF(credential_nouns); i++) {
		noun_lengths[i] = strlen(credential_nouns[i].word);
		add_filter_suffix(credential_nouns[i].word + noun_lengths[i], noun_lengths[i]);
	}
	for (struct bytes rest = BYTES(NAME_SUFFIXES); bytes_split(&rest, ' ', &suffix);)
		if (suffix.len >= 2)
			add_filter_suffix(suffix.ptr + suffix.len, suffix.len);
}

bool
credential_is_word_in(struct bytes word, const char *list)
{
	char padded_word[WORD_MAX_BYTES + sizeof("  ")] = " ";

	if (!list || word.len == 0 || word.len > WORD_MAX_BYTES)
		return false;
	for (size_t i = 0; i < word.len; i++)
		padded_word[i + 1] = word.ptr[i] ? (char)tolower((unsigned char)word.ptr[i]) : '?';
	padded_word[word.len + 1] = ' ';
	return strstr(list, padded_word);
}

static bool
is_lower(char character)
{
	return character >= 'a' && character <= 'z';
}

static bool
is_upper(char character)
{
	return character >= 'A' && character <= 'Z';
}

static bool
is_letter(char character)
{
	return is_lower((char)(character | 0x20));
}

/* Removes the last word from *name and returns it. The word is empty if *name has no letter. */
static struct bytes
pop_word(struct bytes *name)
{
	size_t end = name->len;

	while (end > 0 && !is_letter(name->ptr[end - 1]))
		end--;
	size_t start = end;
	while (start > 0 && is_lower(name->ptr[start - 1]))
		start--;
	if (start == end) {
		while (start > 0 && is_upper(name->ptr[start - 1]))
			start--;
	} else if (start > 0 && is_upper(name->ptr[start - 1])) {
		start--;
	}
	name->len = start;
	return (struct bytes){name->ptr + start, end - start};
}

static bool
has_lower_case(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (is_lower(text.ptr[i]))
			return true;
	return false;
}

/* Classifies a name whose last `word` ends with `noun`. `rest` is the name before `word`. */
static enum credential_kind
classify_noun(const struct credential_noun *noun, struct bytes rest, struct bytes word)
{
	struct bytes joined_prefix = {word.ptr, word.len - strlen(noun->word)};
	struct bytes qualifier = joined_prefix.len > 0 ? joined_prefix : pop_word(&rest);

	if (credential_is_word_in(qualifier, noun->exceptions) ||
	    credential_is_word_in(qualifier, BOOLEAN_PREFIXES))
		return CREDENTIAL_NONE;
	if (credential_is_word_in(qualifier, noun->qualifiers))
		return noun->qualified_kind;
	if (credential_is_word_in(qualifier, " access ") &&
	    credential_is_word_in(pop_word(&rest), " secret "))
		return CREDENTIAL_SECRET;
	if (noun->kind >= CREDENTIAL_HEADER)
		return noun->kind;
	/* A short noun that only ends a word is no credential: bypass, monkey, compat. */
	if (joined_prefix.len > 0 && strlen(noun->word) < strlen("token"))
		return CREDENTIAL_NONE;
	bool is_variable = qualifier.len > 0 && !has_lower_case(qualifier) && !has_lower_case(word);
	if (noun->kind == CREDENTIAL_GENERIC &&
	    (is_variable || credential_is_word_in(qualifier, " access app license client ")))
		return CREDENTIAL_AMBIGUOUS;
	if (is_variable && noun->qualified_kind == CREDENTIAL_PASSWORD && noun->word[1] == 'w')
		return CREDENTIAL_PASSWORD;
	return noun->kind;
}

enum credential_kind
credential_classify_name(struct bytes name)
{
	if (name.len < 3 || name.len > CREDENTIAL_NAME_MAX_BYTES)
		return CREDENTIAL_NONE;
	const char *end = name.ptr + name.len;
	while (end > name.ptr + 3 && !is_letter(end[-1]))
		end--;
	/* The suffix B64 has too few letters for the filter. */
	if ((end[-1] | 0x20) != 'b' &&
	    !(suffix_filter[end[-1] & 31][end[-2] & 31] >> (end[-3] & 31) & 1))
		return CREDENTIAL_NONE;

	struct bytes rest = name, word = pop_word(&rest);
	while (rest.len > 0 && credential_is_word_in(word, NAME_SUFFIXES))
		word = pop_word(&rest);
	if (word.len == 0)
		return CREDENTIAL_NONE;
	for (size_t i = 0; i < COUNT_OF(credential_nouns); i++)
		if (credential_nouns[i].word[noun_lengths[i] - 1] ==
		        (word.ptr[word.len - 1] | 0x20) &&
		    bytes_ends_with_nocase(word, credential_nouns[i].word))
			return classify_noun(&credential_nouns[i], rest, word);
	/* pop_word() splits the noun itself in PassWord and passPhrase. */
	if (bytes_ends_with_nocase(name, "password") || bytes_ends_with_nocase(name, "passphrase"))
		return CREDENTIAL_PASSWORD;
	return CREDENTIAL_NONE;
}
