/* Tracks whether a trust file revokes one key or limits it to a period. */
#ifndef CAPTURE_STORE_KEY_VALIDITY_H
#define CAPTURE_STORE_KEY_VALIDITY_H

#include "formats/keys/public_key.h"

struct key_validity;

/*
 * Copies `key` and reads the account's default trust file, which may be absent. The caller owns the
 * result. Returns nullptr if the file exists and cannot be parsed.
 */
[[nodiscard]] struct key_validity *key_validity_load(const struct public_key *key,
                                                     struct error *err);
/* Frees `validity`, which may be nullptr. */
void key_validity_free(struct key_validity *validity);
/*
 * Returns false if the trust file revokes the key, or lists it only for periods that exclude the
 * current time. Reloads the file if it has changed; if that fails, the previous contents apply.
 */
[[nodiscard]] bool key_validity_check(struct key_validity *validity, struct error *err);

#endif
