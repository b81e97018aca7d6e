/* Parses trust files. verify/rules/trust.h evaluates their entries. */
#ifndef FORMATS_KEYS_TRUST_FILE_H
#define FORMATS_KEYS_TRUST_FILE_H

#include "formats/keys/public_key.h"

/* One entry of a trust file. A key may have several entries. */
struct trusted_key {
	struct public_key key;
	char *name;                          /* owned; may be nullptr */
	int64_t not_before_us, not_after_us; /* inclusive; INT64_MIN and INT64_MAX if unbounded */
	bool revoked;
};

/* Initialize with {}. */
struct trust_store {
	struct trusted_key *items;
	size_t count, capacity;
};

/* Appends the keys in `text` to `trust`. A file with no key is an error. */
[[nodiscard]] bool trust_file_parse(struct trust_store *trust, struct bytes text,
                                    struct error *err);
/* Appends `key` with unbounded validity, and returns the borrowed entry. `name` may be absent. */
struct trusted_key *trust_store_add(struct trust_store *trust, const struct public_key *key,
                                    struct bytes name);
void trust_store_free(struct trust_store *trust);

/* Converts the trust file `text`, in any format, to a new JWK Set. Returns nullptr on error. */
json_t *trust_file_convert_to_jwks(struct bytes text, struct error *err);
/* Returns a new JWK for `key`, with a "name" member unless `name` is nullptr. */
json_t *trust_file_build_jwk(const struct public_key *key, const char *name);

#endif
