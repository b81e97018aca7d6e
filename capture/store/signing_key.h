/* The recorder's Ed25519 private key. It is held in guarded memory, and no error contains it. */
#ifndef CAPTURE_STORE_SIGNING_KEY_H
#define CAPTURE_STORE_SIGNING_KEY_H

#include "formats/evidence/entry.h"
#include "formats/keys/public_key.h"
#include "formats/ledger/note.h"

struct signing_key;

/* Returns a new random key, which the caller owns. */
struct signing_key *signing_key_generate(void);
/* Generates a key and saves it to `path`. The caller owns the result; nullptr on failure. */
struct signing_key *signing_key_create(const char *path, struct error *err);
/* Loads the PKCS#8 PEM file `path`. The caller owns the result; nullptr on failure. */
struct signing_key *signing_key_load(const char *path, struct error *err);
/*
 * Parses `text`: a PEM key, the base64 of a PEM file, or the base64 of the DER key. The caller owns
 * the result; nullptr on failure.
 */
struct signing_key *signing_key_parse_text(struct bytes text, struct error *err);
void signing_key_free(struct signing_key *key);

/* Returns true if `text`, given as a path, starts like input for signing_key_parse_text(). */
bool signing_key_is_key_text(struct bytes text);
/* Writes `key` to `path` with mode 0600, and syncs it. Fails if `path` exists. */
[[nodiscard]] bool signing_key_save(const struct signing_key *key, const char *path,
                                    struct error *err);
/*
 * Subjects `key` to the account's default trust file from now on. Returns false if that file cannot
 * be parsed, or if signing_key_check_validity() fails.
 */
[[nodiscard]] bool signing_key_watch_trust_file(struct signing_key *key, struct error *err);
/* Returns false if the trust file that `key` watches revokes it or excludes the current time. */
[[nodiscard]] bool signing_key_check_validity(const struct signing_key *key, struct error *err);
/* Returns the 32-byte secret seed, which `key` owns. */
const uint8_t *signing_key_get_seed(const struct signing_key *key);
const struct public_key *signing_key_get_public_key(const struct signing_key *key);
struct bytes signing_key_get_hex(const struct signing_key *key);
void signing_key_sign(const struct signing_key *key, struct bytes message,
                      char hex[SIGNATURE_HEX_LEN]);
/*
 * Appends to `out` the signature line of the note text `text`. `note_key` must have the public key
 * of `key`. `timestamp_s` is the time of a cosignature, and is ignored for a log key.
 */
void signing_key_sign_note(const struct signing_key *key, const struct note_key *note_key,
                           struct bytes text, int64_t timestamp_s, struct buffer *out);

#endif
