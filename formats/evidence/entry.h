/* One entry of a log. Reading validates only its syntax, not its authenticity. */
#ifndef FORMATS_EVIDENCE_ENTRY_H
#define FORMATS_EVIDENCE_ENTRY_H

#include "formats/base/digest.h"
#include "formats/evidence/record.h"

constexpr int SIGNATURE_HEX_LEN = 128;
constexpr int SALT_BYTES = 16;

/* All `struct bytes` fields are borrowed. */
struct entry {
	struct record record;
	struct bytes signed_bytes; /* the record in canonical form */
	struct bytes sig;          /* hex */
	struct bytes content;      /* decoded; absent if withheld or if there is no body */
	uint8_t salt[SALT_BYTES];
};

static inline bool
entry_is_withheld(const struct entry *entry)
{
	return entry->record.body_digest.ptr && !entry->content.ptr;
}

/*
 * Reads the next value of `scanner` into *out. The content is decoded in place, so the scanner's
 * input must be writable, and cannot be parsed again after success. The whole value is consumed
 * even on failure, unless scanner->error is set.
 */
[[nodiscard]] bool entry_read(struct scanner *scanner, struct arena *arena, struct entry *out,
                              struct error *err);

struct entry_offsets {
	size_t signed_bytes, sig;
};

/*
 * Serializes the signed_bytes, sig, salt and content of `entry` to `out`, with no newline. Returns
 * the offsets in `out` of signed_bytes and sig, so that a writer can sign afterwards.
 */
struct entry_offsets entry_write(struct buffer *out, const struct entry *entry);
/* Returns the hash of signed_bytes and sig, to which `prev`, `call_hash` and heads refer. */
struct digest entry_compute_hash(const struct entry *entry);
/* Returns the digest of the salt and content of `entry`, which `body.digest` must equal. */
struct digest entry_compute_content_digest(const struct entry *entry);
/* Verifies entry->sig with the key in the record. Does not check that the key is trusted. */
bool entry_signature_is_valid(const struct entry *entry);
/* Deep-copies `source` into *dest, allocating from `arena`. Omits content unless `with_content`. */
void entry_copy(struct entry *dest, const struct entry *source, bool with_content,
                struct arena *arena);

#endif
