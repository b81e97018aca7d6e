/* Fuzzes the parser of the witness's unauthenticated add-checkpoint request, and its proof checks.
 */
#include "tests/fuzz/fuzz.h"

#include "capture/witness/witness_request.h"
#include "formats/ledger/encoding.h"

static void
fuzz_input(struct bytes input)
{
	[[gnu::cleanup(buffer_free)]] struct buffer encoded = {};
	struct witness_request request;
	struct merkle_hash old_root = {};
	struct error err;

	if (!witness_request_parse(input, &request, &err))
		return;
	REQUIRE(request.proof.count <= WITNESS_PROOF_LINES_MAX);

	/* A request has exactly one encoding. */
	buffer_printf(&encoded, "old %llu\n", (unsigned long long)request.old_size);
	for (size_t i = 0; i < request.proof.count; i++) {
		encoding_append_hash(&encoded, &request.proof.hashes[i]);
		buffer_append_char(&encoded, '\n');
	}
	buffer_append_char(&encoded, '\n');
	buffer_append(&encoded, request.note_text);
	buffer_append_char(&encoded, '\n');
	buffer_append(&encoded, request.signature_lines);
	REQUIRE(bytes_equal(buffer_get_bytes(&encoded), input));
	encoded.len = 0;
	checkpoint_write_text(&encoded, &request.checkpoint);
	REQUIRE(bytes_starts_with(request.note_text, buffer_get_bytes(&encoded)));

	if (witness_request_proves_other_prefix(&request, &old_root))
		REQUIRE(!merkle_verify_consistency(request.old_size, &old_root,
		                                   request.checkpoint.size,
		                                   &request.checkpoint.root, &request.proof));
}
