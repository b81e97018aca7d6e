/*
 * One filtered pass over the evidence. It is the first sink, and applies the filter for the others.
 */
#ifndef AUDIT_QUERY_QUERY_H
#define AUDIT_QUERY_QUERY_H

#include "audit/query/log_index.h"
#include "verify/engine/engine.h"

/* The state of a call between its entry and its receipt. */
struct query_pending_call {
	struct buffer text; /* for use by the command; initially empty */
	bool has_match;
	uint64_t next_free;
};

struct query {
	struct sink sink;
	const struct filter *filter;
	struct log_index log_index;

	/*
	 * The filter result for the current entry or receipt. `matches_filter` ignores the period.
	 * For a call entry, true means only that its receipt may be selected. For an outcome entry,
	 * both are meaningless.
	 */
	bool matches_filter, is_selected;
	/*
	 * Counts of the bodies that match the other filters and could not be searched completely.
	 */
	uint64_t unsearched_body_count, masked_body_count;
	uint64_t aborted_search_count; /* bodies whose search exceeded its limit */

	struct {
		struct query_pending_call *items;
		size_t count, capacity;
	} pending;
	uint64_t first_free; /* 1-based index into `pending`, or 0 */
};

/*
 * Initializes `query`, which borrows `filter`. The caller sets query->sink.next and runs the engine
 * on query->sink. query->log_index is finished before the `end` callback of the later sinks.
 */
void query_init(struct query *query, const struct filter *filter);
/*
 * Returns the buffer for `call`, which is valid from its entry callback through its receipt
 * callback.
 */
struct buffer *query_get_call_buffer(struct query *query, const struct checked_entry *call);
void query_free(struct query *query);

/* A copy of a receipt that outlives its callback. Its entries are allocated in an arena. */
struct owned_receipt {
	struct receipt receipt;
	struct checked_entry *call, *outcome;
};

/*
 * Copies `receipt` into `arena`, with `request`, which may be absent, as the content of its call.
 * The content of the outcome is copied only if `with_reply` is true.
 */
struct owned_receipt owned_receipt_copy(const struct receipt *receipt, struct bytes request,
                                        bool with_reply, struct arena *arena);
/*
 * Verifies the signatures of the entries of `owned`, and recomputes its verdict. Returns true if
 * the verdict changes to a failure.
 */
bool owned_receipt_fails_standalone(struct owned_receipt *owned);

#endif
