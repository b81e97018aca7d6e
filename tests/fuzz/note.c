/* Parses the input as a signed checkpoint and as a verifier key. */
#include "tests/fuzz/fuzz.h"

#include "formats/ledger/checkpoint.h"
#include "formats/ledger/quorum.h"
#include "tests/fuzz/ledger_policy.h"

static void
check_signatures(struct bytes text, struct bytes lines, const struct checkpoint *checkpoint)
{
	struct witness_policy policy = {};
	struct quorum_tally tally = {};
	struct note_signature signature;
	struct quorum_times times;
	struct error err;

	REQUIRE(witness_policy_parse(&policy, BYTES(SEED_POLICY), &err));
	for (struct bytes line; bytes_split(&lines, '\n', &line);) {
		REQUIRE(note_signature_parse(line, &signature, &err));
		/* The fuzzer cannot sign, and every seed has this size. */
		if (quorum_add_signature(&tally, &policy, text, &signature) == SIGNATURE_VERIFIED)
			REQUIRE(checkpoint->size == 3);
	}
	if (quorum_evaluate(&tally, &policy, &times))
		REQUIRE(times.existed_at_s > 0 && times.existed_at_s == times.current_at_s);
	witness_policy_free(&policy);
}

static void
fuzz_input(struct bytes input)
{
	[[gnu::cleanup(buffer_free)]] struct buffer written = {};
	struct bytes text, signature_lines;
	struct checkpoint checkpoint;
	struct note_key key;
	struct error err;

	if (note_key_parse(input, NOTE_KEY_WITNESS, &key, &err))
		REQUIRE(bytes_starts_with(input, bytes_from_string(key.name)));
	if (!note_split(input, &text, &signature_lines, &err))
		return;
	REQUIRE(text.len + 1 + signature_lines.len == input.len);
	if (!checkpoint_parse_text(text, &checkpoint, &err))
		return;
	checkpoint_write_text(&written, &checkpoint);
	REQUIRE(bytes_starts_with(text, buffer_get_bytes(&written)));
	check_signatures(text, signature_lines, &checkpoint);
}
