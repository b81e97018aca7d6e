/* The selected events of all logs, sorted by time. */
#ifndef AUDIT_QUERY_TIMELINE_H
#define AUDIT_QUERY_TIMELINE_H

#include "audit/query/query.h"
#include "audit/query/tool_versions.h"

constexpr int64_t NO_END_TIME = INT64_MIN;

/* The columns that many events share. Each distinct combination is stored once. */
struct interned_row {
	struct bytes event, verdict, server, tool, actor, result;
	bool fails;
};

struct timeline_event {
	int64_t time_us, end_us;
	uint64_t seq;
	const char *log; /* ID_HEX_LEN bytes; nullptr for a coverage gap */
	const struct interned_row *row;
	uint32_t detail_len;
	bool may_overlap; /* a call without an outcome that began before --since */
	char detail[];
};

struct timeline {
	struct query *query;
	bool shows_all;
	struct tool_versions tool_versions;
	struct map interned_rows;
	struct arena arena;
	struct buffer key, detail;
	struct bytes last_log;
	int64_t previous_us;
	struct digest previous_hash;
	/* Complete after timeline_finish(). */
	struct {
		struct timeline_event **items;
		size_t count, capacity;
	} events;
	size_t omitted_gap_count; /* coverage gaps that are not in `events` */
};

/* Borrows `query`. If `shows_all` is true, routine protocol messages are events too. */
struct timeline timeline_init(struct query *query, bool shows_all);
void timeline_add_entry(struct timeline *timeline, struct checked_entry *checked, bool in_document);
void timeline_add_receipt(struct timeline *timeline, const struct receipt *receipt,
                          const char *verdict_label);
/* Adds the contract changes and coverage gaps, and sorts timeline->events. */
void timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

#endif
