/* A receipt document: one call, with its outcome if it has one. */
#ifndef FORMATS_EVIDENCE_DOCUMENT_H
#define FORMATS_EVIDENCE_DOCUMENT_H

#include "formats/evidence/entry.h"

struct document {
	struct entry call, outcome;
	bool has_outcome;
	struct span format; /* as declared in the input; also set on failure */
};

/* Returns true if `text` starts with the first key of a document rather than of an entry. */
bool document_is_at_start(struct bytes text);
/* Returns the end offset of the first entry of the document prefix `text`, or 0 if it has none. */
size_t document_find_first_entry_end(struct bytes text);
/*
 * Reads the next value of `scanner` into *out, decoding in place as entry_read() does. Does not
 * check that the outcome belongs to the call.
 */
[[nodiscard]] bool document_read(struct scanner *scanner, struct arena *arena, struct document *out,
                                 struct error *err);
/* Appends the document of `call` and `outcome` (which may be nullptr), and a newline, to `out`. */
void document_write(struct buffer *out, const struct entry *call, const struct entry *outcome);

#endif
