#include "verify/engine/store_checks.h"

#include <inttypes.h>

#include "verify/engine/numbering.h"

struct expected_head {
	struct head head;
	enum {
		HEAD_NOT_SEEN,
		HEAD_DIFFERS,
		HEAD_FOUND,
	} state;
};

/* A head in the `open` entry of `referencing_log`. */
struct referenced_head {
	struct head head;
	struct log_state *referencing_log;
	bool is_trusted;
};

struct unclosed_copy {
	const struct log_state *log;
	struct copy_end end;
	bool has_partial_line;
	uint64_t repeat_count;
};

static struct bytes
make_id_bytes(const char *hex)
{
	return (struct bytes){hex, ID_HEX_LEN};
}

/* Also compares struct expected_head, whose first member is a struct head. */
static int
compare_heads(const void *a, const void *b)
{
	const struct head *left = a, *right = b;
	int order = memcmp(left->log, right->log, ID_HEX_LEN);

	if (order == 0)
		order = COMPARE(left->seq, right->seq);
	return order != 0 ? order : memcmp(left->hash.hex, right->hash.hex, DIGEST_HEX_LEN);
}

void
store_checks_init(struct store_checks *checks, struct results *results)
{
	const struct heads *heads = results->options->heads;

	*checks = (struct store_checks){.results = results,
	                                .logs = MAP_OF(struct log_state),
	                                .referenced_heads = MAP_OF(struct referenced_head),
	                                .unclosed_copies = MAP_OF(struct unclosed_copy)};
	checks->expected_head_count = heads ? heads->count : 0;
	checks->expected_heads =
	    memory_calloc(checks->expected_head_count * sizeof(*checks->expected_heads));
	for (size_t i = 0; i < checks->expected_head_count; i++)
		checks->expected_heads[i].head = heads->items[i];
	qsort(checks->expected_heads, checks->expected_head_count, sizeof(*checks->expected_heads),
	      compare_heads);
}

/* Returns the index of the first element of the sorted `heads` that is not below (log, seq). */
static size_t
find_first_head(const struct expected_head *heads, size_t count, struct bytes log, uint64_t seq)
{
	size_t first = 0;

	while (first < count) {
		size_t middle = first + (count - first) / 2;
		int order = bytes_compare(make_id_bytes(heads[middle].head.log), log);

		if (order < 0 || (order == 0 && heads[middle].head.seq < seq))
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

struct log_state *
store_checks_begin_copy(struct store_checks *checks, struct bytes id,
                        const struct source_location *location)
{
	struct log_state *log = map_put(&checks->logs, id, nullptr);

	if (log->copy_count++ == 0) {
		size_t first =
		    find_first_head(checks->expected_heads, checks->expected_head_count, id, 0);

		log->id = map_get_key(&checks->logs, log);
		log->location = *location;
		log->referenced_entry_us = INT64_MIN;
		log->heads = checks->expected_heads + first;
		log->head_count = find_first_head(checks->expected_heads,
		                                  checks->expected_head_count, id, UINT64_MAX) -
		                  first;
		checks->results->summary.log_count++;
	}
	return log;
}

static int
compare_digests(const struct digest *left, const struct digest *right)
{
	return memcmp(left->hex, right->hex, DIGEST_HEX_LEN);
}

static void
add_referenced_heads(struct store_checks *checks, struct log_state *log,
                     const struct checked_entry *open)
{
	struct heads heads = {};
	[[gnu::cleanup(buffer_free)]] struct buffer key = {};

	heads_read_array(&heads, open->entry.record.heads);
	for (size_t i = 0; i < heads.count; i++) {
		const struct head *head = &heads.items[i];

		key.len = 0;
		buffer_append(&key, digest_get_hex(&open->hash));
		buffer_append_uint(&key, i);
		struct referenced_head *referenced =
		    map_put(&checks->referenced_heads, buffer_get_bytes(&key), nullptr);

		*referenced = (struct referenced_head){
		    *head, log, referenced->is_trusted || checked_entry_is_verified(open)};
	}
	free(heads.items);
}

static void
observe_open_entry(struct store_checks *checks, struct log_state *log,
                   const struct checked_entry *open)
{
	const struct record *record = &open->entry.record;

	if (record->heads.ptr)
		add_referenced_heads(checks, log, open);
	if (log->has_open && compare_digests(&open->hash, &log->open_hash) >= 0)
		return;
	log->has_open = true;
	log->open_hash = open->hash;
	log->open_us = open->integrity == INTACT ? record->time_us : INT64_MIN;
	log->number = record->number.value;
	memcpy(log->store, record->store.ptr, ID_HEX_LEN);
	if (record->after.ptr)
		memcpy(log->after, record->after.ptr, ID_HEX_LEN);
}

void
store_checks_observe_entry(struct store_checks *checks, struct log_state *log,
                           const struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;

	if (record->kind == KIND_OPEN)
		observe_open_entry(checks, log, checked);
	for (size_t i = find_first_head(log->heads, log->head_count, log->id, record->seq);
	     i < log->head_count && log->heads[i].head.seq == record->seq; i++) {
		struct expected_head *expected = &log->heads[i];

		if (bytes_equal(digest_get_hex(&expected->head.hash),
		                digest_get_hex(&checked->hash)))
			expected->state = HEAD_FOUND;
		else if (expected->state == HEAD_NOT_SEEN)
			expected->state = HEAD_DIFFERS;
	}
}

void
store_checks_add_unclosed_copy(struct store_checks *checks, const struct log_state *log,
                               const struct copy_end *end, bool has_partial_line)
{
	[[gnu::cleanup(buffer_free)]] struct buffer key = {};
	bool is_new;

	if (checks->unclosed_source != end->location.source.ptr)
		checks->unclosed_count = 0;
	checks->unclosed_source = end->location.source.ptr;
	checks->unclosed_count++;
	/* Past FINDINGS_REPORTED_MAX, equal copies in a file share an element, to bound memory. */
	buffer_printf(&key, "%p %" PRIu64 " ", (const void *)checks->unclosed_source,
	              checks->unclosed_count <= FINDINGS_REPORTED_MAX ? checks->unclosed_count : 0);
	buffer_append(&key, digest_get_hex(&end->hash));
	struct unclosed_copy *copy =
	    map_put(&checks->unclosed_copies, buffer_get_bytes(&key), &is_new);

	if (is_new)
		*copy = (struct unclosed_copy){log, *end, has_partial_line, 0};
	copy->repeat_count++;
}

void
store_checks_end_copy(struct store_checks *checks, struct log_state *log,
                      const struct copy_end *end)
{
	if (log->copy_count == 1) {
		log->first_hash = end->hash;
		log->first_withheld_checksum = end->withheld_checksum;
	}
	if (compare_digests(&log->first_hash, &end->hash) != 0)
		results_report_finding(checks->results, RULE_LOG_COPIES_DIFFER, &end->location,
		                       log->id,
		                       "this copy ends at entry %" PRIu64
		                       ", and the copy in %.*s at a different entry; verify only "
		                       "the longer copy, against the heads of the shorter",
		                       end->seq, BYTES_ARG(log->location.source));
	else if (end->withheld_checksum != log->first_withheld_checksum)
		results_report_finding(
		    checks->results, RULE_LOG_COPIES_DIFFER, &end->location, log->id,
		    "this copy and the copy in %.*s withhold the content of different "
		    "entries; pass only one of them",
		    BYTES_ARG(log->location.source));
	if (log->copy_count == 1 || end->seq > log->longest[0].seq)
		log->longest[0] = log->longest[1] = *end;
	if (end->seq < log->longest[0].seq)
		return;
	if (compare_digests(&end->hash, &log->longest[0].hash) < 0)
		log->longest[0] = *end;
	if (compare_digests(&end->hash, &log->longest[1].hash) > 0)
		log->longest[1] = *end;
}

static void
report_head_mismatch(struct store_checks *checks, const struct copy_end *end,
                     const struct head *head, bool hash_differs, const char *head_source)
{
	if (hash_differs)
		results_report_finding(
		    checks->results, RULE_HEAD_MISMATCH, &end->location, make_id_bytes(head->log),
		    "entry %" PRIu64 " does not match the head in %s: the log was rewritten",
		    head->seq, head_source);
	else
		results_report_finding(checks->results, RULE_HEAD_MISMATCH, &end->location,
		                       make_id_bytes(head->log),
		                       "the log lacks entry %" PRIu64
		                       ", which is a head in %s; it ends at entry %" PRIu64,
		                       head->seq, head_source, end->seq);
}

static void
check_expected_heads(struct store_checks *checks)
{
	for (size_t i = 0; i < checks->expected_head_count; i++) {
		const struct expected_head *expected = &checks->expected_heads[i];
		const struct log_state *log =
		    map_find(&checks->logs, make_id_bytes(expected->head.log));

		if (expected->state == HEAD_FOUND ||
		    (i > 0 && compare_heads(expected, expected - 1) == 0))
			continue;
		if (log)
			report_head_mismatch(checks, &log->longest[0], &expected->head,
			                     expected->state == HEAD_DIFFERS, "the --heads file");
		else
			results_report_finding(
			    checks->results, RULE_HEAD_MISMATCH, &(struct source_location){},
			    make_id_bytes(expected->head.log),
			    "log %.*s, which the --heads file lists, is not in the input",
			    ID_HEX_LEN, expected->head.log);
	}
}

static bool
is_same_entry(const struct copy_end *end, const struct head *head)
{
	return end->seq == head->seq && compare_digests(&end->hash, &head->hash) == 0;
}

/* A recorder names only finished logs, so `head` must be the last entry of `log`. */
static void
check_last_entry(struct store_checks *checks, const struct log_state *log, const struct head *head)
{
	const struct copy_end *end = &log->longest[is_same_entry(&log->longest[0], head) ? 1 : 0];

	if (end->seq > head->seq)
		results_report_finding(checks->results, RULE_HEAD_MISMATCH, &end->location, log->id,
		                       "the log ends at entry %" PRIu64
		                       ", but a later log records entry %" PRIu64
		                       " as its last: the log was extended or rewritten",
		                       end->seq, head->seq);
	else if (!is_same_entry(end, head))
		report_head_mismatch(checks, end, head, end->seq == head->seq, "a later log");
}

static bool
is_later_in_store(const struct log_state *log, const struct log_state *earlier)
{
	return earlier->has_open && log->number > earlier->number &&
	       memcmp(log->store, earlier->store, ID_HEX_LEN) == 0;
}

/* Adds to `confirmed_heads`, by hash, each head that a later trusted log of its store names. */
static void
check_referenced_heads(struct store_checks *checks, struct map *confirmed_heads)
{
	for (struct referenced_head *referenced = map_get_first(&checks->referenced_heads);
	     referenced; referenced = map_get_next(referenced)) {
		const struct log_state *log =
		    map_find(&checks->logs, make_id_bytes(referenced->head.log));
		struct log_state *referencing_log = referenced->referencing_log;

		if (!log)
			continue;
		check_last_entry(checks, log, &referenced->head);
		if (is_same_entry(&log->longest[0], &referenced->head) &&
		    log->longest[0].time_us > referencing_log->referenced_entry_us)
			referencing_log->referenced_entry_us = log->longest[0].time_us;
		if (referenced->is_trusted && is_later_in_store(referencing_log, log))
			*(struct head *)map_put(confirmed_heads,
			                        digest_get_hex(&referenced->head.hash), nullptr) =
			    referenced->head;
	}
}

static void
report_unclosed_copy(struct store_checks *checks, const struct unclosed_copy *copy,
                     bool is_interrupted)
{
	results_report_finding(
	    checks->results, is_interrupted ? RULE_LOG_INTERRUPTED : RULE_LOG_NOT_CLOSED,
	    &copy->end.location, copy->log->id, "the log stops after entry %" PRIu64 "%s: %s",
	    copy->end.seq,
	    copy->has_partial_line ? ", in the middle of a line" : " without closing",
	    is_interrupted
	        ? "its recorder was interrupted, and a later log records that entry as its last"
	        : "its recorder is still running or crashed, or the log was truncated");
}

static void
report_unclosed_copies(struct store_checks *checks, const struct map *confirmed_heads)
{
	for (const struct unclosed_copy *copy = map_get_first(&checks->unclosed_copies); copy;
	     copy = map_get_next(copy)) {
		const struct head *head =
		    map_find(confirmed_heads, digest_get_hex(&copy->end.hash));

		for (uint64_t i = 0; i < copy->repeat_count; i++)
			report_unclosed_copy(checks, copy, head && is_same_entry(&copy->end, head));
	}
}

void
store_checks_finish(struct store_checks *checks, bool log_is_standalone)
{
	[[gnu::cleanup(map_clear)]] struct map confirmed_heads = MAP_OF(struct head);
	const struct witnessing_summary *witnessing = &checks->results->summary.witnessing;
	/* A ledger that covers a bound of the period shows whether anything is missing there. */
	bool is_start_witnessed = witnessing->is_period_covered && witnessing->options->has_since;
	bool is_end_witnessed = witnessing->is_period_covered && witnessing->options->has_until;

	check_expected_heads(checks);
	check_referenced_heads(checks, &confirmed_heads);
	if (!is_end_witnessed)
		report_unclosed_copies(checks, &confirmed_heads);
	numbering_check_logs(checks->results, &checks->logs,
	                     log_is_standalone || is_start_witnessed);
	map_clear(&checks->referenced_heads);
	map_clear(&checks->unclosed_copies);
	map_clear(&checks->logs);
	free(checks->expected_heads);
}
