#include "verify/engine/numbering.h"

#include <inttypes.h>

#include "verify/engine/log_state.h"
#include "verify/rules/timing.h"

/* The state of an iteration over one store's logs, in order of number. */
struct store_cursor {
	struct results *results;
	const struct map *logs;
	const struct log_state *previous; /* nullptr at the store's first log */
	const struct log_state *lower;    /* the last log with a lower number, or nullptr */
	bool is_forked;
};

static int
compare_store_and_number(const void *a, const void *b)
{
	const struct log_state *left = a, *right = b;
	int order = memcmp(left->store, right->store, ID_HEX_LEN);

	if (order == 0)
		order = COMPARE(left->number, right->number);
	return order != 0 ? order : bytes_compare(left->id, right->id);
}

static bool
is_same_store(const struct log_state *left, const struct log_state *right)
{
	return memcmp(left->store, right->store, ID_HEX_LEN) == 0;
}

/* Returns the log that `log->after` names, unless it is absent or has another store or number. */
static const struct log_state *
find_predecessor(const struct store_cursor *cursor, const struct log_state *log)
{
	const struct log_state *found =
	    map_find(cursor->logs, (struct bytes){log->after, ID_HEX_LEN});

	if (!found || !found->has_open)
		return found;
	return is_same_store(found, log) && found->number + 1 == log->number ? found : nullptr;
}

static void
check_gap(const struct store_cursor *cursor, const struct log_state *log,
          const struct log_state *predecessor)
{
	bool is_duplicate_number = cursor->previous->number == log->number;
	/* The first log with this number has already reported the gap. */
	uint64_t first = is_duplicate_number ? log->number : cursor->lower->number + 1;
	uint64_t end = predecessor ? log->number - 1 : log->number;

	if (is_duplicate_number && memcmp(cursor->previous->after, log->after, ID_HEX_LEN) == 0)
		return;
	/* Another log has the predecessor's number. */
	if (!predecessor && first == end)
		first--;
	if (first >= end)
		return;
	struct missing_logs missing = {{log->store, ID_HEX_LEN}, end - first, first, end - 1};

	results_report_missing_logs(cursor->results, &log->location, log->id, &missing);
}

/*
 * Logs of concurrent recorders overlap, so other entries of earlier logs are no reference. A
 * recorder dates `open` under the store's lock, after it has read the heads that it names.
 */
static void
check_open_time(const struct store_cursor *cursor, struct log_state *log,
                const struct log_state *predecessor)
{
	/* The branches of a fork are not ordered against each other. */
	const struct log_state *earlier = predecessor && predecessor->has_open ? predecessor
	                                  : cursor->is_forked                  ? nullptr
	                                                                       : cursor->lower;

	log->reference_us = earlier ? earlier->reference_us : INT64_MIN;
	if (log->open_us == INT64_MIN)
		return;
	if (timing_is_reversed(log->open_us, log->reference_us))
		results_report_time_reversal(
		    cursor->results, &log->location, log->id, 0, log->open_us,
		    "the open entry of a lower-numbered log of the store", log->reference_us);
	else if (timing_is_reversed(log->open_us, log->referenced_entry_us))
		results_report_time_reversal(cursor->results, &log->location, log->id, 0,
		                             log->open_us, "an entry that its heads reference",
		                             log->referenced_entry_us);
	log->reference_us = timing_advance_reference(log->open_us, log->reference_us);
}

static void
check_log(struct store_cursor *cursor, struct log_state *log, bool accepts_excerpt)
{
	const struct log_state *previous = cursor->previous;
	const struct log_state *predecessor =
	    log->number > 0 ? find_predecessor(cursor, log) : nullptr;

	if (!previous && log->number > 0 && !accepts_excerpt)
		results_report_finding(cursor->results, RULE_EXCERPT, &log->location, log->id,
		                       "the input's first log of store %.*s is number %" PRIu64
		                       ", and the earlier logs are not in the input",
		                       ID_HEX_LEN, log->store, log->number);
	if (previous && previous->number == log->number) {
		results_report_finding(cursor->results, RULE_STORE_FORKED, &log->location, log->id,
		                       "this log and the one in %.*s are both number %" PRIu64
		                       " of their store",
		                       BYTES_ARG(previous->location.source), log->number);
		cursor->is_forked = true;
	} else {
		cursor->lower = previous;
	}
	if (previous && cursor->lower)
		check_gap(cursor, log, predecessor);
	check_open_time(cursor, log, predecessor);
	cursor->previous = log;
}

void
numbering_check_logs(struct results *results, const struct map *logs, bool accepts_excerpt)
{
	AUTO_FREE struct log_state **sorted = map_sort_values(logs, compare_store_and_number);
	struct store_cursor cursor = {};

	for (size_t i = 0; i < logs->count; i++) {
		if (!sorted[i]->has_open)
			continue;
		if (!cursor.previous || !is_same_store(cursor.previous, sorted[i]))
			cursor = (struct store_cursor){.results = results, .logs = logs};
		check_log(&cursor, sorted[i], accepts_excerpt);
	}
}
