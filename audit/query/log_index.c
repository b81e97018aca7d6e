#include "audit/query/log_index.h"

#include "formats/evidence/heads.h"

struct log_index
log_index_init(const struct filter *filter)
{
	return (struct log_index){.filter = filter, .logs = MAP_OF(struct indexed_log)};
}

/*
 * Returns the log `id`, which it adds if necessary: a later log can reference it before it is read.
 */
static struct indexed_log *
get_or_add_log(struct log_index *log_index, struct bytes id)
{
	bool is_new;
	struct indexed_log *log = map_put(&log_index->logs, id, &is_new);

	if (is_new)
		*log = (struct indexed_log){.id = map_get_key(&log_index->logs, log),
		                            .first_us = INT64_MAX,
		                            .last_us = INT64_MIN,
		                            .end_confirmed_us = INT64_MAX};
	return log;
}

static void
handle_open_record(struct log_index *log_index, struct indexed_log *log,
                   const struct record *record)
{
	struct heads heads = {};

	log->store = arena_copy_bytes(&log_index->arena, record->store);
	log->after = arena_copy_bytes(&log_index->arena, record->after);
	log->host = arena_copy_bytes(&log_index->arena, record->host);
	log->labels = arena_copy_bytes(&log_index->arena, record->labels);
	log->number = record->number.value;
	if (record->heads.ptr)
		heads_read_array(&heads, record->heads);
	for (size_t i = 0; i < heads.count; i++)
		get_or_add_log(log_index, (struct bytes){heads.items[i].log, ID_HEX_LEN})
		    ->end_confirmed_us = record->time_us;
	free(heads.items);
}

static void
begin_log(struct log_index *log_index, const struct record *record,
          const struct source_location *location)
{
	struct indexed_log *log = log_index->current = get_or_add_log(log_index, record->log);

	log->is_in_input = true;
	log->key = arena_copy_bytes(&log_index->arena, record->key);
	log->location = *location;
	log->location.source = arena_copy_bytes(&log_index->arena, location->source);
	log->matches_labels = filter_matches_labels(log_index->filter, record->labels);
	log_index->previous_us = INT64_MIN;
}

void
log_index_add_entry(struct log_index *log_index, const struct checked_entry *checked,
                    const struct source_location *location, bool in_document)
{
	const struct record *record = &checked->entry.record;

	log_index->kind_counts[record->kind]++;
	if (in_document)
		return;
	if (!log_index->current || !bytes_equal(log_index->current->id, record->log))
		begin_log(log_index, record, location);
	struct indexed_log *log = log_index->current;

	log->entry_count++;
	log->call_count += record->kind == KIND_CALL;
	if (!checked_entry_is_verified(checked))
		return;
	if (record->kind == KIND_OPEN)
		handle_open_record(log_index, log, record);
	log->is_closed = log->is_closed || record->kind == KIND_CLOSE;
	log->clock_reversal_count += record->time_us < log_index->previous_us;
	log_index->previous_us = record->time_us;
	if (record->time_us < log->first_us)
		log->first_us = record->time_us;
	if (record->time_us > log->last_us)
		log->last_us = record->time_us;
}

void
log_index_end_log(struct log_index *log_index, const struct log_end *end)
{
	struct indexed_log *log = get_or_add_log(log_index, end->log);

	log->last_seq = end->last_seq;
	log->last_hash = end->last_hash;
	log->is_valid = end->is_verified;
}

/* A truncated or rewritten log is internally valid: only heads and other copies detect it. */
void
log_index_add_finding(struct log_index *log_index, const struct finding *finding)
{
	struct indexed_log *log =
	    finding->log.ptr ? map_find(&log_index->logs, finding->log) : nullptr;

	if (log && finding->rule->issue_class < FIRST_ALLOWABLE_CLASS)
		log->is_valid = false;
}

static int
compare_log_positions(const void *a, const void *b)
{
	const struct indexed_log *left = a, *right = b;
	int order = !left->store.ptr - !right->store.ptr;

	if (order == 0)
		order = bytes_compare(left->store, right->store);
	if (order == 0)
		order = COMPARE(left->number, right->number);
	return order != 0 ? order : bytes_compare(left->id, right->id);
}

bool
indexed_store_has_gap_before(const struct indexed_store *store, size_t index)
{
	return index > 0 && store->logs[index]->number > store->logs[index - 1]->number + 1;
}

static void
add_coverage_gap(struct log_index *log_index, struct coverage_gap gap)
{
	if (gap.from_us < log_index->filter->since_us)
		gap.from_us = log_index->filter->since_us;
	if (gap.to_us > log_index->filter->until_us)
		gap.to_us = log_index->filter->until_us;
	if (gap.from_us < gap.to_us && gap.from_us != INT64_MIN && gap.to_us != INT64_MAX)
		*LIST_APPEND(&log_index->coverage_gaps) = gap;
}

struct log_interval {
	const struct indexed_log *log;
	bool follows_missing_log;
};

static int
compare_start_times(const void *a, const void *b)
{
	const struct log_interval *left = a, *right = b;

	if (left->log->first_us != right->log->first_us)
		return left->log->first_us < right->log->first_us ? -1 : 1;
	return compare_log_positions(left->log, right->log);
}

/*
 * Returns the cause of a coverage gap. `last` is the log that ended most recently before the gap.
 */
static const char *
get_gap_cause(const struct indexed_log *last, bool follows_missing_log)
{
	if (follows_missing_log)
		return "a log is missing";
	if (!last->is_valid)
		return "the log before it fails";
	return last->is_closed ? "no recorder was running" : "the log before it did not close";
}

static void
find_coverage_gaps(struct log_index *log_index, const struct indexed_store *store)
{
	AUTO_FREE struct log_interval *by_time =
	    memory_realloc(nullptr, store->count, sizeof(*by_time));

	for (size_t i = 0; i < store->count; i++)
		by_time[i] =
		    (struct log_interval){store->logs[i], indexed_store_has_gap_before(store, i)};
	qsort(by_time, store->count, sizeof(*by_time), compare_start_times);
	const struct indexed_log *last = by_time[0].log;

	add_coverage_gap(log_index,
	                 (struct coverage_gap){last->store, INT64_MIN, last->first_us,
	                                       store->logs[0]->number == 0
	                                           ? "before the store's first log"
	                                           : "earlier logs are not in the input"});
	for (size_t i = 1; i < store->count; i++) {
		add_coverage_gap(
		    log_index,
		    (struct coverage_gap){last->store, last->last_us, by_time[i].log->first_us,
		                          get_gap_cause(last, by_time[i].follows_missing_log)});
		if (by_time[i].log->last_us > last->last_us)
			last = by_time[i].log;
	}
	add_coverage_gap(log_index, (struct coverage_gap){last->store, last->last_us, INT64_MAX,
	                                                  "after the last entry in the input"});
}

void
log_index_finish(struct log_index *log_index)
{
	log_index->sorted = map_sort_values(&log_index->logs, compare_log_positions);
	for (size_t i = 0; i < log_index->logs.count; i++)
		if (log_index->sorted[i]->is_in_input)
			log_index->sorted[log_index->count++] = log_index->sorted[i];
	for (size_t i = 0; i < log_index->count && log_index->sorted[i]->store.ptr; i++) {
		if (i == 0 ||
		    !bytes_equal(log_index->sorted[i]->store, log_index->sorted[i - 1]->store))
			*LIST_APPEND(&log_index->stores) =
			    (struct indexed_store){log_index->sorted + i, 0};
		log_index->stores.items[log_index->stores.count - 1].count++;
	}
	for (size_t i = 0; i < log_index->stores.count; i++)
		find_coverage_gaps(log_index, &log_index->stores.items[i]);
}

bool
log_index_is_selected(const struct log_index *log_index, const struct indexed_log *log)
{
	return log->matches_labels &&
	       (log->first_us > log->last_us ||
	        filter_overlaps_range(log_index->filter, log->first_us, log->last_us));
}

void
log_index_free(struct log_index *log_index)
{
	map_clear(&log_index->logs);
	arena_free(&log_index->arena);
	free(log_index->sorted);
	free(log_index->stores.items);
	free(log_index->coverage_gaps.items);
}
