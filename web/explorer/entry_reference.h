/* Identifies checked entries, so that they can be found and authenticated in a later pass. */
#ifndef WEB_EXPLORER_ENTRY_REFERENCE_H
#define WEB_EXPLORER_ENTRY_REFERENCE_H

#include "formats/base/error.h"
#include "verify/rules/receipt.h"

/* Has no padding, so that its bytes can be hashed and encoded. */
struct entry_reference {
	uint8_t hash[DIGEST_HEX_LEN / 2];
	uint64_t line : 56; /* 0 if there is no entry */
	uint64_t is_withheld : 1, content_differs : 1, integrity : 3, trust_status : 3;
};

struct receipt_reference {
	struct entry_reference call, outcome;
};

struct receipt_reference receipt_reference_create(const struct receipt *receipt);
/* Returns the line of the call, or of the outcome if the call is missing. */
uint64_t receipt_reference_get_line(const struct receipt_reference *reference);
/*
 * Returns true if `checked` has the hash of `reference`, and its content is in the same state:
 * withheld, altered, or equal to the digest that the hash covers.
 */
bool entry_reference_matches(const struct entry_reference *reference,
                             const struct checked_entry *checked);

/* Appends a locator to `out`: `reference` and the file name `source`, in hex. */
void receipt_reference_encode(struct buffer *out, const struct receipt_reference *reference,
                              struct bytes source);
/* Decodes `locator` into *reference, and appends its file name to `source`. */
[[nodiscard]] bool receipt_reference_decode(struct bytes locator,
                                            struct receipt_reference *reference,
                                            struct buffer *source, struct error *err);

#endif
