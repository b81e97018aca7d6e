/* The body of a C2SP tlog-witness add-checkpoint request. Parsing verifies no signature. */
#ifndef CAPTURE_WITNESS_WITNESS_REQUEST_H
#define CAPTURE_WITNESS_WITNESS_REQUEST_H

#include "formats/ledger/checkpoint.h"

/* The limit that tlog-witness sets. */
constexpr size_t WITNESS_PROOF_LINES_MAX = 63;

struct witness_request {
	uint64_t old_size;
	struct merkle_proof proof;
	struct checkpoint checkpoint;
	struct bytes note_text, signature_lines; /* as note_split() returns them */
};

/* Parses `body` into *request, which borrows it. */
[[nodiscard]] bool witness_request_parse(struct bytes body, struct witness_request *request,
                                         struct error *err);
/*
 * Returns true if request->proof shows that the first request->old_size leaves of the checkpoint's
 * tree have a root other than `old_root`. A proof from a power of two omits the hash that would
 * show it, so the result is then false.
 */
bool witness_request_proves_other_prefix(const struct witness_request *request,
                                         const struct merkle_hash *old_root);

#endif
