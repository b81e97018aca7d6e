/* The witnessed heads of all ledgers by log, and the checks of each log and entry against them. */
#ifndef VERIFY_ENGINE_WITNESSED_LOGS_H
#define VERIFY_ENGINE_WITNESSED_LOGS_H

#include "verify/engine/results.h"

enum entry_issue {
	ISSUE_NOT_WITNESSED,
	ISSUE_WITNESSED_LATE,
	ISSUE_DATED_AFTER,
	ENTRY_ISSUE_COUNT
};

/* The entries of a log that have one entry_issue. The other fields describe the first of them. */
struct entry_tally {
	uint64_t count, seq;
	int64_t date_us, witnessed_us;
	struct source_location location;
};

/* A head that no witnessed checkpoint has followed yet. */
struct pending_head {
	uint8_t log[ID_HEX_LEN / 2], hash[DIGEST_BYTES];
	uint64_t seq;
};

struct witnessed_logs {
	struct results *results;
	struct map logs, issues; /* both by log id */
	int64_t max_delay_us;
	struct {
		struct pending_head *items;
		size_t count, capacity;
	} pending;
	/* A batch is the heads that one checkpoint commits. This is the witness time of each. */
	struct {
		int64_t *items;
		size_t count, capacity;
	} batch_times_s;
	size_t first_batch_index; /* of the current ledger */

	/* The current copy of a log. */
	struct witnessed_log *log; /* nullptr if the log has no witnessed head */
	size_t head_index;         /* of the first head at or after the latest entry */
	struct entry_tally tallies[ENTRY_ISSUE_COUNT];
};

void witnessed_logs_init(struct witnessed_logs *logs, struct results *results);

/* Adds the next head of the current ledger. All ledgers must precede the first copy of a log. */
void witnessed_logs_add_head(struct witnessed_logs *logs, const struct head *head);
/*
 * Makes the added heads count, because the witnessed checkpoint of `size` leaves with
 * `existed_at_s` follows them. `is_after_end` is true if an earlier one is the end checkpoint.
 */
void witnessed_logs_commit_heads(struct witnessed_logs *logs, uint64_t size, int64_t existed_at_s,
                                 bool is_after_end);
/* Discards the uncommitted heads, and marks the logs that `ledger` requires. Borrows `ledger`. */
void witnessed_logs_end_ledger(struct witnessed_logs *logs, const struct ledger_summary *ledger);

void witnessed_logs_begin_copy(struct witnessed_logs *logs, struct bytes log);
/*
 * Sets checked->witnessed_us, and checks the entry, whose date is `date_us`. Borrows
 * `location->source` for the run.
 */
void witnessed_logs_check_entry(struct witnessed_logs *logs, struct checked_entry *checked,
                                int64_t date_us, const struct source_location *location);
void witnessed_logs_end_copy(struct witnessed_logs *logs, struct bytes log);
/* Counts the entries of the document `receipt` as not witnessed. */
void witnessed_logs_add_document(struct witnessed_logs *logs, const struct receipt *receipt);

/* Reports the findings. `input_logs` maps the id of each log in the input to its log_state. */
void witnessed_logs_report(struct witnessed_logs *logs, const struct map *input_logs);
void witnessed_logs_free(struct witnessed_logs *logs);

#endif
