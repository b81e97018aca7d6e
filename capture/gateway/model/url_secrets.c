#include "capture/gateway/model/url_secrets.h"

#include "capture/recorder/request_secrets.h"
#include "formats/base/ascii.h"
#include "formats/base/memory.h"

/* Longer runs of letters or digits are more likely random than a word, a version or a year. */
static constexpr size_t WORD_MAX_LETTERS = 15;
static constexpr size_t WORD_MAX_DIGITS = 2;
static constexpr size_t NUMBER_MAX_DIGITS = 4;
/* A shorter query value is more likely a setting than a secret, whatever its name. */
static constexpr size_t NAMED_VALUE_MIN_BYTES = 8;

static void
append_secret(json_t *secrets, struct bytes secret)
{
	json_array_append_new(secrets, json_stringn_nocheck(secret.ptr, secret.len));
}

/* Returns true for text such as "web_search,fetch", "/Acme/docs-v2" or "2027-01-31-preview". */
static bool
is_plain_words(const char *text)
{
	while (*text) {
		size_t letter_count = ascii_is_upper(*text) ? 1 : 0;

		letter_count += strspn(text + letter_count, "abcdefghijklmnopqrstuvwxyz");
		size_t digit_count = strspn(text + letter_count, "0123456789");

		if (letter_count > WORD_MAX_LETTERS)
			return false;
		if (digit_count > (letter_count > 0 ? WORD_MAX_DIGITS : NUMBER_MAX_DIGITS))
			return false;
		text += letter_count + digit_count;
		if (ascii_is_alnum(*text))
			return false;
		if (*text)
			text++;
	}
	return true;
}

/*
 * The gateway also masks responses, and omits a tool whose name contains a secret, so a setting
 * such as "?tools=web_search" must not be treated as one.
 */
static void
append_unless_plain(void *secrets, struct bytes candidate)
{
	AUTO_FREE char *text = memory_copy_string(candidate);

	/* The slash after the origin stays, so that a masked URL is still readable. */
	if (text[0] == '/')
		candidate = bytes_skip(candidate, 1);
	if (!is_plain_words(text))
		append_secret(secrets, candidate);
}

void
url_secrets_append(json_t *secrets, const char *url)
{
	if (!url)
		return;
	request_secrets_visit_url(url, append_unless_plain, secrets);
	const char *query = strchr(url, '?');
	struct bytes pair, name;

	if (!query)
		return;
	struct bytes remaining = {query + 1, strcspn(query + 1, "#")};

	while (bytes_split(&remaining, '&', &pair)) {
		if (!bytes_split(&pair, '=', &name))
			continue;
		if (pair.len >= NAMED_VALUE_MIN_BYTES && masker_is_credential_name(name))
			append_secret(secrets, pair);
	}
}
