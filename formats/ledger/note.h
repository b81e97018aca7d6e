/*
 * C2SP signed-note and tlog-cosignature with Ed25519: verifier keys, notes and signature lines.
 * To sign, pass the result of note_write_message() to Ed25519, then call note_signature_write().
 */
#ifndef FORMATS_LEDGER_NOTE_H
#define FORMATS_LEDGER_NOTE_H

#include "formats/keys/public_key.h"

/* The longest name of a verifier key, which is also the longest origin of a ledger. */
constexpr int NOTE_NAME_MAX_BYTES = 255;
constexpr int NOTE_KEY_ID_BYTES = 4;
constexpr int NOTE_TIMESTAMP_BYTES = 8;
constexpr int NOTE_ED25519_BYTES = 64;
/* The most signature lines in a note, or after a checkpoint in a ledger. */
constexpr int NOTE_SIGNATURES_MAX = 64;
/* U+2014 and a space. */
#define NOTE_SIGNATURE_PREFIX "\xE2\x80\x94 "

enum note_key_type : uint8_t {
	NOTE_KEY_LOG = 0x01,
	NOTE_KEY_WITNESS = 0x04
};

struct note_key {
	char name[NOTE_NAME_MAX_BYTES + 1];
	enum note_key_type type;
	uint8_t id[NOTE_KEY_ID_BYTES];
	struct public_key public_key;
};

/* A well-formed signature line, of any algorithm. It has not been verified. */
struct note_signature {
	struct bytes name; /* borrowed */
	size_t value_len;  /* including the key id; may exceed sizeof(value) */
	uint8_t value[NOTE_KEY_ID_BYTES + NOTE_TIMESTAMP_BYTES + NOTE_ED25519_BYTES];
};

/* Sets *key, and computes its id. Fails if `name` is not a valid key name. */
[[nodiscard]] bool note_key_init(struct note_key *key, struct bytes name, enum note_key_type type,
                                 const struct public_key *public_key, struct error *err);
/* Parses `text`, NAME+ID+BASE64, into *key. Fails unless the key is of `expected_type`. */
[[nodiscard]] bool note_key_parse(struct bytes text, enum note_key_type expected_type,
                                  struct note_key *key, struct error *err);
/* Appends `key` to `out` as NAME+ID+BASE64. */
void note_key_write(struct buffer *out, const struct note_key *key);

/*
 * Splits `note` at its last empty line. *text includes its final LF. *signature_lines has from 1 to
 * NOTE_SIGNATURES_MAX lines, each with LF, that note_signature_parse() accepts. Both are borrowed.
 */
[[nodiscard]] bool note_split(struct bytes note, struct bytes *text, struct bytes *signature_lines,
                              struct error *err);
/* Parses `line`, without its LF, into *signature. */
[[nodiscard]] bool note_signature_parse(struct bytes line, struct note_signature *signature,
                                        struct error *err);
/* Returns true if `signature` has the name and the id of `key`. */
bool note_signature_matches_key(const struct note_signature *signature, const struct note_key *key);
/*
 * Returns true if `signature` is a valid signature of the note text `text` by `key`. Sets
 * *timestamp_s to the Unix time of a cosignature, which must be from 1 to the year 9999, else to 0.
 */
[[nodiscard]] bool note_signature_verify(const struct note_signature *signature,
                                         const struct note_key *key, struct bytes text,
                                         int64_t *timestamp_s);

/* Appends what `key` signs for the note text `text`. A log key ignores `timestamp_s`. */
void note_write_message(struct buffer *out, const struct note_key *key, struct bytes text,
                        int64_t timestamp_s);
/* Appends the signature line of `ed25519_signature`, with LF. A log key ignores `timestamp_s`. */
void note_signature_write(struct buffer *out, const struct note_key *key, int64_t timestamp_s,
                          const uint8_t ed25519_signature[static NOTE_ED25519_BYTES]);

#endif
