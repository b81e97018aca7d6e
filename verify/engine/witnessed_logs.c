#include "verify/engine/witnessed_logs.h"

#include <inttypes.h>

#include "verify/engine/log_state.h"

/* 48 bytes, because a year of checkpoints has at least half a million heads. */
struct witnessed_head {
	uint8_t hash[DIGEST_BYTES];
	uint64_t seq : 63, is_found : 1; /* a seq has 53 bits */
	union {
		size_t batch_index; /* into batch_times_s, until index_heads() */
		int64_t
		    existed_at_s; /* the minimum over this head and the later heads of its log */
	};
};

struct witnessed_log {
	struct witnessed_head *heads;
	size_t head_count, head_capacity;
	/* The 1-based leaf number of its last head before the current ledger's end, or 0. */
	uint64_t last_leaf_number;
	const struct ledger_summary *required_by; /* nullptr if no head is required */
	bool is_indexed;
};

struct log_issues {
	struct entry_tally tallies[ENTRY_ISSUE_COUNT], documents;
};

void
witnessed_logs_init(struct witnessed_logs *logs, struct results *results)
{
	*logs = (struct witnessed_logs){.results = results,
	                                .logs = MAP_OF(struct witnessed_log),
	                                .issues = MAP_OF(struct log_issues)};
}

void
witnessed_logs_add_head(struct witnessed_logs *logs, const struct head *head)
{
	struct pending_head *pending = LIST_APPEND(&logs->pending);

	hex_decode(pending->log, (struct bytes){head->log, ID_HEX_LEN});
	hex_decode(pending->hash, digest_get_hex(&head->hash));
	pending->seq = head->seq;
}

/* Not LIST_APPEND(): most logs have one head, and doubling would waste too much on the others. */
static struct witnessed_head *
append_head(struct witnessed_log *log)
{
	if (log->head_count == log->head_capacity) {
		log->head_capacity += log->head_capacity / 4 + 1;
		log->heads = memory_realloc(log->heads, log->head_capacity, sizeof(*log->heads));
	}
	return &log->heads[log->head_count++];
}

void
witnessed_logs_commit_heads(struct witnessed_logs *logs, uint64_t size, int64_t existed_at_s,
                            bool is_after_end)
{
	if (logs->pending.count > 0)
		*LIST_APPEND(&logs->batch_times_s) = existed_at_s;
	if (logs->batch_times_s.count == logs->first_batch_index)
		return;
	size_t batch_index = logs->batch_times_s.count - 1;

	if (existed_at_s < logs->batch_times_s.items[batch_index])
		logs->batch_times_s.items[batch_index] = existed_at_s;
	for (size_t i = 0; i < logs->pending.count; i++) {
		const struct pending_head *pending = &logs->pending.items[i];
		char id[ID_HEX_LEN];

		hex_encode(id, pending->log, sizeof(pending->log));
		struct witnessed_log *log =
		    map_put(&logs->logs, (struct bytes){id, sizeof(id)}, nullptr);
		struct witnessed_head *head = append_head(log);

		*head = (struct witnessed_head){.seq = pending->seq & INT64_MAX,
		                                .batch_index = batch_index};
		memcpy(head->hash, pending->hash, sizeof(head->hash));
		if (!is_after_end)
			log->last_leaf_number = size - logs->pending.count + i + 1;
	}
	logs->pending.count = 0;
}

void
witnessed_logs_end_ledger(struct witnessed_logs *logs, const struct ledger_summary *ledger)
{
	uint64_t start_size = ledger->has_start ? ledger->start.size : 0;
	int64_t *times_s = logs->batch_times_s.items;

	/* A later checkpoint also includes the head, and other witnesses may have dated it earlier.
	 */
	for (size_t i = logs->batch_times_s.count; i > logs->first_batch_index + 1; i--)
		if (times_s[i - 1] < times_s[i - 2])
			times_s[i - 2] = times_s[i - 1];
	logs->first_batch_index = logs->batch_times_s.count;
	free(logs->pending.items);
	logs->pending = (typeof(logs->pending)){};
	for (struct witnessed_log *log = map_get_first(&logs->logs); log; log = map_get_next(log)) {
		/* The lowest origin is kept, so that the finding does not depend on input order. */
		if (log->last_leaf_number > start_size &&
		    (!log->required_by || strcmp(ledger->origin, log->required_by->origin) < 0))
			log->required_by = ledger;
		log->last_leaf_number = 0;
	}
}

static int
compare_heads(const void *a, const void *b)
{
	const struct witnessed_head *left = a, *right = b;

	return left->seq != right->seq ? COMPARE(left->seq, right->seq)
	                               : memcmp(left->hash, right->hash, sizeof(left->hash));
}

/* Sorts the heads of `log`, computes their witness times, and removes duplicates. */
static void
index_heads(const struct witnessed_logs *logs, struct witnessed_log *log)
{
	struct witnessed_head *heads = log->heads;
	size_t distinct_count = 1;

	for (size_t i = 0; i < log->head_count; i++)
		heads[i].existed_at_s = logs->batch_times_s.items[heads[i].batch_index];
	qsort(heads, log->head_count, sizeof(*heads), compare_heads);
	for (size_t i = log->head_count - 1; i > 0; i--)
		if (heads[i].existed_at_s < heads[i - 1].existed_at_s)
			heads[i - 1].existed_at_s = heads[i].existed_at_s;
	for (size_t i = 1; i < log->head_count; i++)
		if (compare_heads(&heads[i], &heads[distinct_count - 1]) != 0)
			heads[distinct_count++] = heads[i];
	log->head_count = distinct_count;
	log->is_indexed = true;
}

void
witnessed_logs_begin_copy(struct witnessed_logs *logs, struct bytes log)
{
	logs->log = map_find(&logs->logs, log);
	logs->head_index = 0;
	memset(logs->tallies, 0, sizeof(logs->tallies));
	if (logs->log && !logs->log->is_indexed)
		index_heads(logs, logs->log);
}

/* Returns the index of the first head of `log` at or after `seq`, which is usually `hint`. */
static size_t
find_first_head(const struct witnessed_log *log, uint64_t seq, size_t hint)
{
	size_t first = hint > 0 && log->heads[hint - 1].seq >= seq ? 0 : hint;
	size_t end = hint < log->head_count && log->heads[hint].seq >= seq ? hint : log->head_count;

	while (first < end) {
		size_t middle = first + (end - first) / 2;

		if (log->heads[middle].seq < seq)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

/* Marks the head that names `checked`, if there is one, and returns the entry's witness time. */
static int64_t
match_heads(struct witnessed_logs *logs, const struct checked_entry *checked)
{
	struct witnessed_log *log = logs->log;
	uint64_t seq = checked->entry.record.seq;

	if (!log)
		return NOT_WITNESSED_US;
	logs->head_index = find_first_head(log, seq, logs->head_index);
	if (logs->head_index == log->head_count)
		return NOT_WITNESSED_US;
	const struct witnessed_head *first = &log->heads[logs->head_index];

	if (first->seq == seq) {
		struct witnessed_head key = {.seq = seq & INT64_MAX};

		hex_decode(key.hash, digest_get_hex(&checked->hash));
		struct witnessed_head *match =
		    bsearch(&key, log->heads, log->head_count, sizeof(key), compare_heads);

		if (match)
			match->is_found = true;
	}
	return first->existed_at_s * SECOND_US;
}

/* Adds the count of `addend` to `tally`, which describes whichever has the lower seq. */
static void
add_to_tally(struct entry_tally *tally, const struct entry_tally *addend)
{
	uint64_t count = tally->count + addend->count;

	if (addend->count > 0 && (tally->count == 0 || addend->seq < tally->seq))
		*tally = *addend;
	tally->count = count;
}

void
witnessed_logs_check_entry(struct witnessed_logs *logs, struct checked_entry *checked,
                           int64_t date_us, const struct source_location *location)
{
	const struct witnessing_options *options = &logs->results->options->witnessing;
	const struct record *record = &checked->entry.record;
	int64_t witnessed_us = match_heads(logs, checked);
	struct entry_tally entry = {1, record->seq, date_us, witnessed_us, *location};

	checked->witnessed_us = witnessed_us;
	if (witnessed_us != NOT_WITNESSED_US && timing_is_reversed(witnessed_us, record->time_us))
		add_to_tally(&logs->tallies[ISSUE_DATED_AFTER],
		             &(struct entry_tally){1, record->seq, record->time_us, witnessed_us,
		                                   *location});
	if (!witnessing_is_in_period(options, date_us, witnessed_us))
		return;
	if (witnessed_us == NOT_WITNESSED_US) {
		add_to_tally(&logs->tallies[ISSUE_NOT_WITNESSED], &entry);
		return;
	}
	int64_t delay_us = witnessed_us - date_us;

	if (delay_us > options->max_delay_us)
		add_to_tally(&logs->tallies[ISSUE_WITNESSED_LATE], &entry);
	if (delay_us > logs->max_delay_us)
		logs->max_delay_us = delay_us;
}

/* Of several copies, the one with the most entries counts, whatever their order. */
void
witnessed_logs_end_copy(struct witnessed_logs *logs, struct bytes log)
{
	for (enum entry_issue issue = 0; issue < ENTRY_ISSUE_COUNT; issue++) {
		const struct entry_tally *tally = &logs->tallies[issue];

		if (tally->count == 0)
			continue;
		struct log_issues *issues = map_put(&logs->issues, log, nullptr);
		struct entry_tally *largest = &issues->tallies[issue];

		if (tally->count > largest->count ||
		    (tally->count == largest->count && tally->seq < largest->seq))
			*largest = *tally;
	}
}

void
witnessed_logs_add_document(struct witnessed_logs *logs, const struct receipt *receipt)
{
	struct log_issues *issues = map_put(&logs->issues, receipt->log, nullptr);

	add_to_tally(&issues->documents,
	             &(struct entry_tally){receipt->outcome ? 2 : 1, receipt->seq,
	                                   receipt_get_record(receipt)->time_us, NOT_WITNESSED_US,
	                                   receipt->location});
}

static void
check_heads(struct results *results, const struct witnessed_log *log, const struct log_state *input)
{
	const struct copy_end *end = &input->longest[0];
	size_t index = 0;

	while (index < log->head_count && log->heads[index].is_found)
		index++;
	if (index == log->head_count)
		return;
	uint64_t seq = log->heads[index].seq;

	if (seq > end->seq)
		results_report_finding(results, RULE_HEAD_MISMATCH, &end->location, input->id,
		                       "the log lacks entry %" PRIu64
		                       ", which was witnessed; it ends at entry %" PRIu64,
		                       seq, end->seq);
	else
		results_report_finding(results, RULE_HEAD_MISMATCH, &end->location, input->id,
		                       "entry %" PRIu64
		                       " does not match its witnessed head: the log was rewritten",
		                       seq);
}

static void
report_missing_log(const struct witnessed_logs *logs, struct witnessed_log *log, struct bytes id)
{
	const struct ledger_summary *ledger = log->required_by;

	index_heads(logs, log);
	struct timestamp_text time = timestamp_format(log->heads[0].existed_at_s * SECOND_US);

	results_report_finding(logs->results, RULE_WITNESSED_LOG_MISSING, &ledger->location, id,
	                       "log %.*s is not in the input; the ledger of %s requires it, and it "
	                       "was first witnessed at %s",
	                       BYTES_ARG(id), ledger->origin, time.text);
}

static void
report_tally(struct results *results, enum rule_id rule, struct bytes log,
             const struct entry_tally *tally, const char *description)
{
	if (tally->count == 0)
		return;
	bool is_witnessed = tally->witnessed_us != NOT_WITNESSED_US;
	struct timestamp_text date = timestamp_format(tally->date_us), witnessed = {};

	if (is_witnessed)
		witnessed = timestamp_format(tally->witnessed_us);
	results_report_finding(results, rule, &tally->location, log,
	                       "%" PRIu64 " %s %s; the first is entry %" PRIu64 ", dated %s%s%s",
	                       tally->count, tally->count == 1 ? "entry is" : "entries are",
	                       description, tally->seq, date.text,
	                       is_witnessed ? " and witnessed at " : "", witnessed.text);
}

static void
report_issues(struct results *results, const struct log_issues *issues, struct bytes log)
{
	struct entry_tally not_witnessed = issues->tallies[ISSUE_NOT_WITNESSED];

	add_to_tally(&not_witnessed, &issues->documents);
	report_tally(results, RULE_NOT_WITNESSED, log, &not_witnessed,
	             issues->documents.count > 0
	                 ? "not witnessed (an entry in a receipt document never is)"
	                 : "not witnessed");
	report_tally(results, RULE_WITNESSED_LATE, log, &issues->tallies[ISSUE_WITNESSED_LATE],
	             "witnessed later than --max-delay allows");
	report_tally(results, RULE_DATED_AFTER_WITNESS, log, &issues->tallies[ISSUE_DATED_AFTER],
	             "dated over 5 minutes after the witness time");
}

void
witnessed_logs_report(struct witnessed_logs *logs, const struct map *input_logs)
{
	for (struct witnessed_log *log = map_get_first(&logs->logs); log; log = map_get_next(log)) {
		struct bytes id = map_get_key(&logs->logs, log);
		const struct log_state *input = map_find(input_logs, id);

		if (input)
			check_heads(logs->results, log, input);
		else if (log->required_by)
			report_missing_log(logs, log, id);
	}
	for (const struct log_issues *issues = map_get_first(&logs->issues); issues;
	     issues = map_get_next(issues))
		report_issues(logs->results, issues, map_get_key(&logs->issues, issues));
	logs->results->summary.witnessing.max_delay_s =
	    (logs->max_delay_us + SECOND_US - 1) / SECOND_US;
}

void
witnessed_logs_free(struct witnessed_logs *logs)
{
	for (struct witnessed_log *log = map_get_first(&logs->logs); log; log = map_get_next(log))
		free(log->heads);
	map_clear(&logs->logs);
	map_clear(&logs->issues);
	free(logs->batch_times_s.items);
	free(logs->pending.items);
}
