/* SHA-256, and the lower-case hex encoding that the format uses for all binary values. */
#ifndef FORMATS_BASE_DIGEST_H
#define FORMATS_BASE_DIGEST_H

#include "formats/base/simd.h"

constexpr int DIGEST_BYTES = 32;
constexpr int DIGEST_HEX_LEN = 64;

/* A SHA-256 digest in hex, not NUL-terminated. */
struct digest {
	char hex[DIGEST_HEX_LEN];
};

/* An incremental SHA-256 computation. Only digest.c interprets `opaque_state`. */
struct hasher {
	uint64_t opaque_state[14];
};

void hasher_init(struct hasher *hasher);
void hasher_update(struct hasher *hasher, struct bytes data);
struct digest hasher_finish(struct hasher *hasher);
void hasher_finish_binary(struct hasher *hasher, uint8_t binary[static DIGEST_BYTES]);
struct digest digest_compute(struct bytes data);

static inline struct bytes
digest_get_hex(const struct digest *digest)
{
	return (struct bytes){digest->hex, sizeof(digest->hex)};
}

/*
 * Writes 2 * `len` digits to `hex`, with no NUL. The hex functions are not constant-time, so `data`
 * must not be secret.
 */
void hex_encode(char *restrict hex, const uint8_t *restrict data, size_t len);

/* Returns true if `hex` is exactly `len` lower-case hex digits. */
static inline bool
hex_is_valid(struct bytes hex, size_t len)
{
	simd_i8x16 invalid = {};
	size_t i = 0;

	if (hex.len != len)
		return false;
	for (; i + SIMD_LANES <= len; i += SIMD_LANES) {
		simd_i8x16 chunk = simd_load(hex.ptr + i);

		invalid |= ('0' > chunk) | (chunk > 'f') | ((chunk > '9') & ('a' > chunk));
	}
	for (; i < len; i++)
		if (!memchr("0123456789abcdef", hex.ptr[i], 16))
			return false;
	return simd_to_mask(invalid) == 0;
}

/*
 * Copies `input` to `hex` in lower case, without surrounding whitespace. Returns false unless
 * `input` is exactly `len` hex digits.
 */
[[nodiscard]] bool hex_normalize(struct bytes input, char *hex, size_t len);
/* Writes hex.len / 2 bytes to `data`. `hex` must satisfy hex_is_valid(). */
void hex_decode(uint8_t *data, struct bytes hex);

#endif
