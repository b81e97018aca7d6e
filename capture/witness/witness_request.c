#include "capture/witness/witness_request.h"

#include "formats/ledger/encoding.h"
#include "formats/ledger/note.h"

static bool
parse_old_size(struct bytes line, uint64_t *old_size)
{
	struct bytes prefix = BYTES("old ");

	return bytes_starts_with(line, prefix) &&
	       encoding_parse_number(bytes_skip(line, prefix.len), old_size);
}

/* Advances *rest past the empty line that ends the proof. */
static bool
parse_proof(struct bytes *rest, struct merkle_proof *proof, struct error *err)
{
	for (struct bytes line; bytes_split(rest, '\n', &line); proof->count++) {
		if (line.len == 0)
			return true;
		if (proof->count == WITNESS_PROOF_LINES_MAX)
			return FAIL(err, "the consistency proof has more than %zu lines",
			            WITNESS_PROOF_LINES_MAX);
		if (!encoding_parse_hash(line, &proof->hashes[proof->count]))
			return FAIL(err, "line %zu: expected a base64 hash or an empty line",
			            proof->count + 2);
	}
	return FAIL(err, "expected an empty line and a checkpoint after the consistency proof");
}

bool
witness_request_parse(struct bytes body, struct witness_request *request, struct error *err)
{
	struct bytes line;

	*request = (struct witness_request){};
	if (!bytes_split(&body, '\n', &line))
		return FAIL(err, "the request body is empty");
	if (!parse_old_size(line, &request->old_size))
		return FAIL(err, "line 1: expected `old SIZE` and LF");
	return parse_proof(&body, &request->proof, err) &&
	       note_split(body, &request->note_text, &request->signature_lines, err) &&
	       checkpoint_parse_text(request->note_text, &request->checkpoint, err);
}

/*
 * A proof has the smallest perfect subtree of the old tree, then the siblings on that subtree's
 * path to the new root. The left siblings are the other perfect subtrees of the old tree.
 */
static struct merkle_hash
compute_claimed_old_root(const struct witness_request *request)
{
	struct merkle_range old_tree = {.size = request->old_size};
	int root_index = merkle_range_count_roots(&old_tree) - 1;
	size_t proof_index = 1;

	old_tree.roots[root_index] = request->proof.hashes[0];
	for (int level = __builtin_ctzll(request->old_size); root_index > 0; level++) {
		uint64_t node_index = (request->old_size - 1) >> level;

		if (node_index % 2 == 1)
			old_tree.roots[--root_index] = request->proof.hashes[proof_index++];
		else if (node_index < (request->checkpoint.size - 1) >> level)
			proof_index++;
	}
	return merkle_range_compute_root(&old_tree);
}

bool
witness_request_proves_other_prefix(const struct witness_request *request,
                                    const struct merkle_hash *old_root)
{
	if (request->old_size == 0 || request->old_size >= request->checkpoint.size)
		return false;
	struct merkle_hash claimed_root = compute_claimed_old_root(request);

	return !merkle_hash_equal(&claimed_root, old_root) &&
	       merkle_verify_consistency(request->old_size, &claimed_root, request->checkpoint.size,
	                                 &request->checkpoint.root, &request->proof);
}
