#include "capture/oauth/pkce.h"

#include <sodium.h>
#include <string.h>

constexpr size_t TOKEN_BYTES = crypto_hash_sha256_BYTES;

static struct pkce_token
encode_token(const uint8_t data[TOKEN_BYTES])
{
	struct pkce_token token;

	sodium_bin2base64(token.text, sizeof(token.text), data, TOKEN_BYTES,
	                  sodium_base64_VARIANT_URLSAFE_NO_PADDING);
	return token;
}

struct pkce_token
pkce_generate_token(void)
{
	uint8_t data[TOKEN_BYTES];

	randombytes_buf(data, sizeof(data));
	return encode_token(data);
}

struct pkce_token
pkce_compute_challenge(const char *verifier)
{
	uint8_t hash[TOKEN_BYTES];

	crypto_hash_sha256(hash, (const uint8_t *)verifier, strlen(verifier));
	return encode_token(hash);
}
