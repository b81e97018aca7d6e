/* An index of the input's logs by store, with the missing logs and the coverage gaps. */
#ifndef AUDIT_QUERY_LOG_INDEX_H
#define AUDIT_QUERY_LOG_INDEX_H

#include "audit/query/filter.h"
#include "verify/engine/sink.h"

/* One log. Its store, labels and times come only from valid entries. */
struct indexed_log {
	struct bytes id, key;
	struct bytes store, after, host, labels; /* absent without a valid `open` entry */
	struct source_location location;
	uint64_t number, entry_count, call_count, last_seq;
	struct digest last_hash;
	int64_t first_us, last_us;     /* first_us > last_us if no entry is valid */
	uint64_t clock_reversal_count; /* entries dated before their predecessor */
	/* The time at which a later log referenced the last entry of this log, or INT64_MAX. */
	int64_t end_confirmed_us;
	bool is_in_input, is_closed, is_valid;
	bool matches_labels;
};

/* A time range that no log of `store` covers. */
struct coverage_gap {
	struct bytes store;
	int64_t from_us, to_us;
	const char *cause;
};

struct indexed_store {
	struct indexed_log **logs; /* sorted by log number */
	size_t count;
};

struct log_index {
	const struct filter *filter;
	struct map logs;
	struct indexed_log *current; /* the log of the latest entry outside a document */
	int64_t previous_us;
	struct arena arena;
	uint64_t kind_counts[KIND_COUNT];

	/*
	 * Set by log_index_finish(). Logs with an unknown store sort last, and are not in `stores`.
	 */
	struct indexed_log **sorted;
	size_t count;
	struct {
		struct indexed_store *items;
		size_t count, capacity;
	} stores;
	struct {
		struct coverage_gap *items; /* limited to the filter's period */
		size_t count, capacity;
	} coverage_gaps;
};

/* Returns an empty index that borrows `filter`. */
struct log_index log_index_init(const struct filter *filter);
void log_index_add_entry(struct log_index *log_index, const struct checked_entry *checked,
                         const struct source_location *location, bool in_document);
void log_index_end_log(struct log_index *log_index, const struct log_end *end);
void log_index_add_finding(struct log_index *log_index, const struct finding *finding);
void log_index_finish(struct log_index *log_index);
void log_index_free(struct log_index *log_index);

/* Returns true if `log` matches the labels of the filter and has entries in its period. */
bool log_index_is_selected(const struct log_index *log_index, const struct indexed_log *log);
/* Returns true if a log number is missing between store->logs[index - 1] and store->logs[index]. */
bool indexed_store_has_gap_before(const struct indexed_store *store, size_t index);

#endif
