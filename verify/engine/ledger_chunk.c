#include "verify/engine/ledger_chunk.h"

void
signed_checkpoint_verify(struct signed_checkpoint *checkpoint, const struct witness_policy *policy)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct quorum_tally tally = {};

	checkpoint_write_text(&text, &checkpoint->checkpoint);
	for (size_t i = 0; i < checkpoint->signature_count; i++) {
		const struct signature_line *line = &checkpoint->signatures[i];

		if (quorum_add_signature(&tally, policy, buffer_get_bytes(&text),
		                         &line->signature) == SIGNATURE_INVALID) {
			checkpoint->invalid_signature = line;
			return;
		}
	}
	checkpoint->is_witnessed = quorum_evaluate(&tally, policy, &checkpoint->times);
	checkpoint->witnesses = tally.witnesses;
}

void
ledger_chunk_verify_signatures(struct ledger_chunk *chunk, const struct witness_policy *policy)
{
	for (struct ledger_event *event = chunk->first_event; event; event = event->next)
		if (!event->is_head)
			signed_checkpoint_verify(&event->checkpoint, policy);
}
