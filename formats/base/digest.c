#include "formats/base/digest.h"

#include "formats/base/ascii.h"

/* libcrypto uses the processor's SHA instructions. libsodium builds for any target. */
#ifdef USE_SODIUM_SHA256
#include <sodium.h>
typedef crypto_hash_sha256_state sha256_state;
#define sha256_init crypto_hash_sha256_init
#define sha256_update crypto_hash_sha256_update
#define sha256_finish crypto_hash_sha256_final
#else
#include <openssl/sha.h>
typedef SHA256_CTX sha256_state;
#define sha256_init SHA256_Init
#define sha256_update SHA256_Update
#define sha256_finish(state, out) SHA256_Final(out, state)
#endif

static_assert(sizeof(sha256_state) <= sizeof(struct hasher));
static_assert(alignof(sha256_state) <= alignof(struct hasher));

void
hasher_init(struct hasher *hasher)
{
	sha256_init((sha256_state *)hasher);
}

void
hasher_update(struct hasher *hasher, struct bytes data)
{
	sha256_update((sha256_state *)hasher, (const uint8_t *)data.ptr, data.len);
}

void
hasher_finish_binary(struct hasher *hasher, uint8_t binary[static DIGEST_BYTES])
{
	sha256_finish((sha256_state *)hasher, binary);
}

struct digest
hasher_finish(struct hasher *hasher)
{
	uint8_t binary[DIGEST_BYTES];
	struct digest digest;

	hasher_finish_binary(hasher, binary);
	hex_encode(digest.hex, binary, sizeof(binary));
	return digest;
}

struct digest
digest_compute(struct bytes data)
{
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_update(&hasher, data);
	return hasher_finish(&hasher);
}

static inline char
encode_hex_digit(unsigned value)
{
	return (char)(value + (value > 9 ? 'a' - 10 : '0'));
}

/* Not sodium_bin2hex(): its constant-time encoding takes longer than computing the hash. */
void
hex_encode(char *restrict hex, const uint8_t *restrict data, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		hex[2 * i] = encode_hex_digit(data[i] >> 4);
		hex[2 * i + 1] = encode_hex_digit(data[i] & 15u);
	}
}

bool
hex_normalize(struct bytes input, char *hex, size_t len)
{
	input = bytes_trim(input);
	if (input.len != len)
		return false;
	for (size_t i = 0; i < len; i++)
		hex[i] = ascii_to_lower(input.ptr[i]);
	return hex_is_valid((struct bytes){hex, len}, len);
}

static unsigned
decode_hex_digit(char c)
{
	return (unsigned)(c & 15) + 9 * (unsigned)(c >> 6);
}

void
hex_decode(uint8_t *data, struct bytes hex)
{
	for (size_t i = 0; i < hex.len / 2; i++)
		data[i] = (uint8_t)(decode_hex_digit(hex.ptr[2 * i]) << 4 |
		                    decode_hex_digit(hex.ptr[2 * i + 1]));
}
