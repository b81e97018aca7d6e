/* Counts and durations of the selected calls: in total, and by server, tool and actor. */
#ifndef AUDIT_QUERY_CALL_STATS_H
#define AUDIT_QUERY_CALL_STATS_H

#include "audit/query/filter.h"
#include "formats/base/map.h"

enum stats_grouping {
	GROUP_BY_NONE,
	GROUP_BY_SERVER,
	GROUP_BY_TOOL,
	GROUP_BY_ACTOR,
	GROUPING_COUNT
};

struct stats_group {
	enum stats_grouping grouping;
	struct bytes server, tool, actor;
	uint64_t call_count, operations[OPERATION_UNKNOWN + 1];
	/*
	 * These cover the calls that have a duration. Percentiles are exact (nearest-rank method).
	 */
	uint64_t timed_count, ranked_count, median_us, p95_us, max_us;
};

/* One combination of server, tool and actor. */
struct stats_key {
	struct stats_group *groups[GROUPING_COUNT];
};

struct counted_call {
	const struct stats_key *stats_key;
	int64_t time_us, witnessed_us;
	/* Integers in a record have at most 53 bits. */
	uint64_t duration_us : 56, has_duration : 1, verdict : 7;
};

/* A failing receipt is counted only in `verdicts`, because its names and times are unverified. */
struct call_stats {
	uint64_t verdicts[VERDICT_COUNT];             /* of the selected receipts */
	uint64_t partial_counts[PARTIAL_CAUSE_COUNT]; /* of the selected receipts */
	uint64_t without_call, without_outcome;       /* of all receipts */
	struct map groups, stats_keys;
	struct buffer key;
	struct {
		struct counted_call *items;
		size_t count, capacity;
	} calls;
	/* Set by call_stats_finish(): ordered by grouping, then by descending call count. */
	struct stats_group **sorted;
};

struct call_stats call_stats_init(void);
void call_stats_add_receipt(struct call_stats *stats, const struct receipt *receipt,
                            bool is_selected);
void call_stats_finish(struct call_stats *stats);
/* Returns the number of selected calls with the status `operation`. `stats` must be finished. */
uint64_t call_stats_count_operations(const struct call_stats *stats,
                                     enum operation_status operation);
void call_stats_free(struct call_stats *stats);

#endif
