/*
 * An Ed25519 public key, and its encodings in trust files. Parsers reject private keys and other
 * key types.
 */
#ifndef FORMATS_KEYS_PUBLIC_KEY_H
#define FORMATS_KEYS_PUBLIC_KEY_H

#include "formats/json/jansson_util.h"

constexpr int PUBLIC_KEY_BYTES = 32;
constexpr int PUBLIC_KEY_HEX_LEN = 64;

struct public_key {
	uint8_t bytes[PUBLIC_KEY_BYTES];
};

struct public_key_hex {
	char text[PUBLIC_KEY_HEX_LEN + 1];
};

[[nodiscard]] bool public_key_from_jwk(const json_t *jwk, struct public_key *out,
                                       struct error *err);
/* Parses `block`, one PEM block from its BEGIN line to its END line, into *out. */
[[nodiscard]] bool public_key_from_pem(struct bytes block, struct public_key *out,
                                       struct error *err);
/*
 * Parses `line`, 64 hex digits in either case or an OpenSSH public key, into *out. Sets *comment to
 * the OpenSSH comment, or to NO_BYTES.
 */
[[nodiscard]] bool public_key_from_line(struct bytes line, struct public_key *out,
                                        struct bytes *comment, struct error *err);

/* Returns a new reference. */
json_t *public_key_to_jwk(const struct public_key *key);
struct public_key_hex public_key_to_hex(const struct public_key *key);

#endif
