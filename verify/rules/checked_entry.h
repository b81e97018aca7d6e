/* An entry with the results of its hash, content, signature and trust checks. */
#ifndef VERIFY_RULES_CHECKED_ENTRY_H
#define VERIFY_RULES_CHECKED_ENTRY_H

#include "formats/evidence/entry.h"
#include "formats/mcp/reply.h"
#include "verify/rules/rule.h"
#include "verify/rules/trust.h"
#include "verify/rules/witnessing.h"

/*
 * An entry whose seq is a multiple of this needs its own valid signature, so that blocks can be
 * verified independently.
 */
constexpr size_t BLOCK_ENTRIES = 256;

enum integrity {
	NOT_INTACT,
	INTACT_IF_NEXT_IS, /* internal to the engine: sinks never receive it */
	INTACT,
};

struct checked_entry {
	struct entry entry;
	struct digest hash;
	uint64_t line;
	int64_t witnessed_us; /* the witness time, or NOT_WITNESSED_US */
	enum integrity integrity;
	enum trust_status trust_status;
	/* Use this, not entry_is_withheld(): the engine may discard checked content. */
	bool is_withheld;
	bool content_differs; /* the content does not match the signed digest */
	/* The request does not match the call record, or the descriptor its contract digest. */
	bool content_contradicts;
	bool has_reply; /* the entry is an outcome, and its content matches the digest */
	struct reply reply;
	/* Reserved for a sink: a value set on a call entry is preserved in the call's receipt. */
	uint64_t user_data;
};

/* Computes `checked->hash`, checks the content, and resets the results of the other checks. */
void checked_entry_check_content(struct checked_entry *checked);
/* Returns true if `checked` is the successor of `previous`: same log and key, next seq, its hash.
 */
bool checked_entry_links_to(const struct checked_entry *checked,
                            const struct checked_entry *previous);
/* Returns the problems of `checked`, as a bit set of PROBLEM() values. */
unsigned checked_entry_get_problems(const struct checked_entry *checked);
/*
 * Returns true if `checked` is unaltered and signed by a trusted key. Only then may its fields be
 * relied on.
 */
bool checked_entry_is_verified(const struct checked_entry *checked);
/* Copies `original` to `copy`, with all referenced bytes allocated in `arena`. */
void checked_entry_copy(struct checked_entry *copy, const struct checked_entry *original,
                        bool with_content, struct arena *arena);

#endif
