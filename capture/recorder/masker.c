#include "capture/recorder/masker.h"

#include <ctype.h>
#include <sodium.h>

#include "capture/recorder/command_secrets.h"
#include "capture/recorder/credential_names.h"
#include "capture/recorder/secret_search.h"
#include "formats/base/memory.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"

/* A shorter value that is derived from a secret through base64 would match by chance. */
constexpr size_t ENCODED_MIN_BYTES = 8;

struct masker {
	struct known_secrets *known_secrets;
	struct secret_patterns *patterns; /* nullptr when only known values are masked */
};

struct masker *
masker_new(enum masking_mode mode)
{
	struct masker *masker = memory_calloc(sizeof(*masker));

	masker->known_secrets = known_secrets_new();
	masker->patterns = mode == MASK_RECOGNISED ? secret_patterns_new() : nullptr;
	return masker;
}

void
masker_free(struct masker *masker)
{
	if (!masker)
		return;
	known_secrets_free(masker->known_secrets);
	secret_patterns_free(masker->patterns);
	free(masker);
}

/* Updates the encoding of `secret` with `replacements`, if it differs from `secret`. */
static void
update_escaped_encoding(struct masker *masker, struct bytes secret, int ref_delta,
                        const char *const *replacements)
{
	[[gnu::cleanup(buffer_free)]] struct buffer encoded = {};

	for (size_t i = 0; i < secret.len; i++) {
		unsigned char character = (unsigned char)secret.ptr[i];

		buffer_append(&encoded, character < 128 && replacements[character]
		                            ? bytes_from_string(replacements[character])
		                            : (struct bytes){secret.ptr + i, 1});
	}
	if (encoded.len != secret.len)
		known_secrets_update(masker->known_secrets, buffer_get_bytes(&encoded), ref_delta);
}

/* Base64 of a secret occurs in Mcp-Param-Name: =?base64?...?= and in a Kubernetes secret. */
static void
update_base64_encoding(struct masker *masker, struct bytes secret, int ref_delta)
{
	constexpr int variant = sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
	size_t size = sodium_base64_encoded_len(secret.len, variant);
	AUTO_FREE char *encoded = memory_calloc(size);

	sodium_bin2base64(encoded, size, (const unsigned char *)secret.ptr, secret.len, variant);
	known_secrets_update(masker->known_secrets, bytes_from_string(encoded), ref_delta);
}

static void
update_encodings(struct masker *masker, struct bytes secret, int ref_delta)
{
	[[gnu::cleanup(buffer_free)]] struct buffer encoded = {};

	if (secret.len < SECRET_MIN_BYTES)
		return;
	known_secrets_update(masker->known_secrets, secret, ref_delta);
	if (utf8_is_valid(secret)) {
		canonical_append_string(&encoded, secret);
		known_secrets_update(masker->known_secrets,
		                     (struct bytes){encoded.ptr + 1, encoded.len - 2}, ref_delta);
	}
	update_escaped_encoding(masker, secret, ref_delta, (const char *[128]){['/'] = "\\/"});
	update_escaped_encoding(
	    masker, secret, ref_delta,
	    (const char *[128]){['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"});
	if (secret.len >= ENCODED_MIN_BYTES)
		update_base64_encoding(masker, secret, ref_delta);
	encoded.len = 0;
	for (size_t i = 0; i < secret.len; i++) {
		unsigned char character = (unsigned char)secret.ptr[i];

		if (isalnum(character) || (character && strchr("-._~", character)))
			buffer_append_char(&encoded, (char)character);
		else
			buffer_printf(&encoded, "%%%02X", character);
	}
	known_secrets_update(masker->known_secrets, buffer_get_bytes(&encoded), ref_delta);
}

/* `encoded` is USER:PASSWORD in base64. An API key is sent as the user, with no password. */
static void
update_basic_password(struct masker *masker, struct bytes encoded, int ref_delta)
{
	AUTO_FREE char *decoded = memory_calloc(encoded.len + 1);
	struct bytes password = {decoded, 0}, user;

	if (sodium_base642bin((unsigned char *)decoded, encoded.len, encoded.ptr, encoded.len, "=",
	                      &password.len, nullptr,
	                      sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0 &&
	    bytes_split(&password, ':', &user)) {
		struct bytes secret = password.len > 0 ? password : user;

		if (secret.len >= ENCODED_MIN_BYTES)
			update_encodings(masker, secret, ref_delta);
	}
}

static void
update_secret(struct masker *masker, struct bytes secret, int ref_delta)
{
	static const char *const schemes[] = {"bearer ", "basic ", "token ", "apikey ", "bot "};

	if (!secret.ptr)
		return;
	secret = bytes_trim(secret);
	update_encodings(masker, secret, ref_delta);
	for (size_t i = 0; i < COUNT_OF(schemes); i++) {
		size_t len = strlen(schemes[i]);

		if (secret.len > len && strncasecmp(secret.ptr, schemes[i], len) == 0)
			update_encodings(masker, bytes_trim(bytes_skip(secret, len)), ref_delta);
	}
	if (secret.len > strlen("basic ") &&
	    strncasecmp(secret.ptr, "basic ", strlen("basic ")) == 0)
		update_basic_password(masker, bytes_trim(bytes_skip(secret, strlen("basic "))),
		                      ref_delta);
}

void
masker_add_secret(struct masker *masker, struct bytes secret)
{
	update_secret(masker, secret, +1);
}

void
masker_remove_secret(struct masker *masker, struct bytes secret)
{
	update_secret(masker, secret, -1);
}

bool
masker_is_credential_name(struct bytes name)
{
	return credential_classify_name(name) != CREDENTIAL_NONE;
}

static void
add_visited_secret(void *masker, struct bytes secret)
{
	masker_add_secret(masker, secret);
}

void
masker_add_variable(struct masker *masker, struct bytes pair)
{
	command_secrets_visit_variable(pair, add_visited_secret, masker);
}

void
masker_add_command(struct masker *masker, char *const *argv)
{
	if (masker->patterns)
		command_secrets_visit(argv, add_visited_secret, masker);
}

static size_t
mask_message(struct masker *masker, struct secret_patterns *patterns, struct bytes message,
             struct buffer *out)
{
	struct secret_ranges ranges = {};
	size_t start = out->len;
	struct span root;

	if (!message.ptr)
		return 0;
	bool is_json = secret_search_message(masker->known_secrets, patterns, message, &ranges);
	size_t count = secret_ranges_write_masked(&ranges, message, out);
	/* If the secret was what made the JSON invalid, the copy must not become a valid reply. */
	if (!is_json && count > 0 &&
	    span_parse(bytes_skip(buffer_get_bytes(out), start), &root, nullptr))
		buffer_append(out, BYTES(SECRET_MASK));
	return count;
}

size_t
masker_mask_message(struct masker *masker, struct bytes message, struct buffer *out)
{
	return mask_message(masker, masker->patterns, message, out);
}

size_t
masker_mask_known_secrets(struct masker *masker, struct bytes message, struct buffer *out)
{
	return mask_message(masker, nullptr, message, out);
}

size_t
masker_mask_text(struct masker *masker, struct bytes text, struct buffer *out)
{
	struct secret_ranges ranges = {};

	secret_search_text(masker->known_secrets, masker->patterns, text, &ranges);
	return secret_ranges_write_masked(&ranges, text, out);
}
