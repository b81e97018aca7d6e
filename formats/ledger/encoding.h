/* The encodings of numbers and binary values in notes and ledgers. Each value has exactly one. */
#ifndef FORMATS_LEDGER_ENCODING_H
#define FORMATS_LEDGER_ENCODING_H

#include "formats/base/buffer.h"
#include "formats/ledger/merkle.h"

/* Parses `text` into *number. It must be decimal, without a leading zero, and at most 2^53-1. */
[[nodiscard]] bool encoding_parse_number(struct bytes text, uint64_t *number);
/*
 * Decodes `text`, padded base64 with no stray bits, and sets *len to its decoded length. Only the
 * first `capacity` bytes are stored in `data`.
 */
[[nodiscard]] bool encoding_parse_base64(struct bytes text, uint8_t *data, size_t capacity,
                                         size_t *len);
void encoding_append_base64(struct buffer *out, const uint8_t *data, size_t len);
/* Parses `text`, exactly one hash in base64, into *hash. */
[[nodiscard]] bool encoding_parse_hash(struct bytes text, struct merkle_hash *hash);
void encoding_append_hash(struct buffer *out, const struct merkle_hash *hash);

#endif
