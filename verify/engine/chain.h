/* Checks the hash chain of each copy of a log in a file, and pairs calls with outcomes. */
#ifndef VERIFY_ENGINE_CHAIN_H
#define VERIFY_ENGINE_CHAIN_H

#include "verify/engine/pending_calls.h"
#include "verify/engine/store_checks.h"
#include "verify/engine/witnessed_logs.h"

struct chain {
	struct results *results;
	struct store_checks *store_checks;
	struct witnessed_logs *witnessed_logs; /* nullptr without a witness policy */
	struct pending_calls pending_calls;
	struct buffer cause; /* scratch buffer for a finding's message */

	struct log_state *log; /* nullptr between copies */
	bool is_closed, is_verified;
	int64_t reference_us; /* see timing_advance_reference() */
	uint64_t withheld_checksum;
	/* The remaining fields describe the most recent entry. */
	int64_t intact_time_us; /* INT64_MIN unless the entry is intact */
	struct source_location location;
	uint64_t seq, highest_seq;
	struct digest hash;
	char key[PUBLIC_KEY_HEX_LEN];
};

void chain_init(struct chain *chain, struct results *results, struct store_checks *store_checks,
                struct witnessed_logs *witnessed_logs);
/*
 * Adds the file's next entry. `checked->integrity` must be final. Borrows `checked` until
 * chain_copy_borrowed_entries(), and `location->source` for the run. Returns false, and abandons
 * the log, if it exceeds the limit of pending calls.
 */
[[nodiscard]] bool chain_add_entry(struct chain *chain, struct checked_entry *checked,
                                   const struct source_location *location);
void chain_copy_borrowed_entries(struct chain *chain);
/* Returns true if a log has started and its `close` entry has not been added. */
bool chain_is_open(const struct chain *chain);
/* Ends the current log. `partial_line` is the number of a truncated last line, or 0. */
void chain_end_file(struct chain *chain, uint64_t partial_line);
void chain_free(struct chain *chain);

#endif
