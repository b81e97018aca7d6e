#include "audit/copy/log_selection.h"

/* An unclosed log may be truncated, unless a later log references its last entry. */
static bool
may_overlap(const struct indexed_log *log, const struct filter *period)
{
	bool end_is_known = log->is_closed || log->end_confirmed_us != INT64_MAX;

	return filter_overlaps_range(period, log->first_us,
	                             end_is_known ? log->last_us : INT64_MAX);
}

/* Returns true if the predecessor of store->logs[index] is missing and could overlap `period`. */
static bool
follows_missing_log_in_period(const struct indexed_store *store, size_t index,
                              const struct filter *period)
{
	if (index == 0 || bytes_equal(store->logs[index]->after, store->logs[index - 1]->id))
		return false;
	return filter_overlaps_range(period, store->logs[index - 1]->first_us,
	                             store->logs[index]->first_us);
}

struct indexed_store
log_selection_select_period(const struct indexed_store *store, const struct filter *period,
                            const struct map *required_logs)
{
	struct indexed_log **logs = store->logs;
	size_t first = store->count, end = 0;

	for (size_t i = 0; i < store->count; i++) {
		bool follows_missing_log = follows_missing_log_in_period(store, i, period);

		if (!follows_missing_log && !may_overlap(logs[i], period) &&
		    !map_find(required_logs, logs[i]->id))
			continue;
		if (i - follows_missing_log < first)
			first = i - follows_missing_log;
		end = i + 1;
	}
	if (end == 0)
		return (struct indexed_store){logs, 0};
	/* Logs with the same number are the branches of a fork, and are selected together. */
	while (first > 0 && logs[first - 1]->number == logs[first]->number)
		first--;
	while (end < store->count && logs[end]->number == logs[end - 1]->number)
		end++;
	return (struct indexed_store){logs + first, end - first};
}
