/* Distinguishes evidence from the other files in a directory or an archive. */
#ifndef VERIFY_ENGINE_SNIFF_H
#define VERIFY_ENGINE_SNIFF_H

#include "formats/json/span.h"

/* Exceeds the largest record, so that the prefix includes its `format` member. */
#ifndef SNIFF_BYTES
#define SNIFF_BYTES (128 * KIB)
#endif

/* Classifies a file by `prefix`: at least its first SNIFF_BYTES, or all of a shorter file. */
bool sniff_starts_as_evidence(struct bytes prefix);
/*
 * For a file that does not start as evidence: whether `text`, in UTF-8 or in UTF-16 with a BOM,
 * contains the format's name and a `sig` member with a complete signature.
 */
bool sniff_contains_signed_entry(struct bytes text);
/* Returns true if the complete JSON `value` declares this format, or has `record` and `sig`. */
bool sniff_claims_format(struct span value);
/* Returns the `format` member of the entry or document `value`, or an absent span. */
struct span sniff_get_declared_format(struct span value);
/* Returns true if `format` names a later version of the evidence format. */
bool sniff_is_later_format(struct bytes format);

#endif
