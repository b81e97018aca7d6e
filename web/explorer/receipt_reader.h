/* Reads one receipt of an earlier verification pass again, without verifying the other entries. */
#ifndef WEB_EXPLORER_RECEIPT_READER_H
#define WEB_EXPLORER_RECEIPT_READER_H

#include "audit/query/query.h"
#include "web/explorer/entry_reference.h"

/*
 * Finds the entries of `reference` in the file `source` of `input`, and copies them to *out and
 * `arena`. Fails unless each satisfies entry_reference_matches(). Like `ardyn-audit show`, it also
 * verifies their own signatures, which can change the verdict to INVALID. `input` lacks the first
 * `skipped_line_count` lines of the file. `progress_sink` may be nullptr.
 */
[[nodiscard]] bool receipt_reader_read(const struct source_options *input, struct bytes source,
                                       uint64_t skipped_line_count,
                                       const struct receipt_reference *reference,
                                       struct sink *progress_sink, struct arena *arena,
                                       struct owned_receipt *out, struct error *err);

#endif
