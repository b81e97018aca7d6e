/* The parsed lines of one part of a ledger file. Their signatures are verified in parallel. */
#ifndef VERIFY_ENGINE_LEDGER_CHUNK_H
#define VERIFY_ENGINE_LEDGER_CHUNK_H

#include "formats/evidence/heads.h"
#include "formats/ledger/checkpoint.h"
#include "formats/ledger/quorum.h"

struct signature_line {
	uint64_t line;
	struct note_signature signature;
};

/* A checkpoint whose size and root are correct, with all of its signatures. */
struct signed_checkpoint {
	struct checkpoint checkpoint;
	struct signature_line *signatures;
	size_t signature_count;

	/* Set by signed_checkpoint_verify(). */
	const struct signature_line *invalid_signature; /* the first one, or nullptr */
	bool is_witnessed;
	struct quorum_times times;
	uint64_t witnesses;
};

struct ledger_event {
	struct ledger_event *next;
	uint64_t line;
	bool is_head;
	union {
		struct head head;
		struct signed_checkpoint checkpoint;
	};
};

enum ledger_use {
	LEDGER_IGNORED,  /* the other pass reports it, or its first line has not ended yet */
	LEDGER_SKIPPED,  /* it is not a ledger of the policy */
	LEDGER_VERIFIED, /* it has an origin of the policy, and the chunks have its events */
};

/* Every pointer is into the arena of the work unit. */
struct ledger_chunk {
	enum ledger_use use;
	struct bytes origin; /* absent if the first line has none */
	struct ledger_event *first_event;
	bool delivers_text; /* the sinks receive the text of the chunk */

	/* The remaining fields are set in the file's last chunk. */
	enum {
		LEDGER_END_VALID,
		LEDGER_END_INVALID,
		LEDGER_END_NOT_CHECKED
	} end;
	const char *message; /* why the ledger is skipped, invalid or not checked */
	uint64_t error_line;
	bool has_skip;
	struct digest items_digest;
};

void signed_checkpoint_verify(struct signed_checkpoint *checkpoint,
                              const struct witness_policy *policy);
/* Calls signed_checkpoint_verify() for each checkpoint of `chunk`. */
void ledger_chunk_verify_signatures(struct ledger_chunk *chunk,
                                    const struct witness_policy *policy);

#endif
