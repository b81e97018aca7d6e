/* The summary tables of the evidence, for `stats`, `heads` and `report`. */
#ifndef AUDIT_RENDER_OVERVIEW_H
#define AUDIT_RENDER_OVERVIEW_H

#include "audit/query/call_stats.h"
#include "audit/query/log_index.h"
#include "audit/render/table.h"

/* The input of the tables. All members are borrowed, and their _finish functions have run. */
struct overview {
	const struct log_index *log_index;
	const struct call_stats *stats;
	const struct summary *summary;
};

struct overview_table {
	struct table_schema schema;
	const char *title;
	/* Adds the rows to `table`, after table_begin(). */
	void (*add_rows)(struct table *table, const struct overview *overview);
};

extern const struct overview_table overview_stores, overview_logs, overview_coverage_gaps,
    overview_entries, overview_verdicts, overview_reconciliation, overview_calls, overview_heads;

/*
 * Returns true if the logs of each store are all present, closed and valid, according to the input.
 * With a witness policy, that is required only of the period, which must be covered and witnessed.
 */
bool overview_is_complete(const struct overview *overview);
/* Appends the result of overview_is_complete() and its reason, without any untrusted text. */
void overview_append_completeness(struct buffer *out, const struct overview *overview);

#endif
