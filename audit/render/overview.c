#include "audit/render/overview.h"

#include <inttypes.h>

static const struct table_column store_columns[] = {
    {"store", "Store", CELL_TEXT},
    {"logs", "Logs", CELL_NUMBER},
    {"first_number", "First", CELL_NUMBER},
    {"last_number", "Last", CELL_NUMBER},
    {"holes", "Missing", CELL_LIST},
    {"open_logs", "Open", CELL_LIST},
    {"failing_logs", "Failing", CELL_LIST},
    {"repeated_numbers", "Duplicate", CELL_LIST},
    {"from", "From", CELL_TIME},
    {"to", "To", CELL_TIME},
};

static void
append_range(struct buffer *list, uint64_t first, uint64_t last)
{
	buffer_append_uint(list, first);
	if (last > first)
		buffer_printf(list, " to %" PRIu64, last);
	buffer_append_char(list, LIST_ITEM_END);
}

static struct cell
make_list_cell(const struct table *table, const struct buffer *list)
{
	return list->len == 0 && table_format_is_human_readable(table->format)
	           ? STRING_CELL("none")
	           : LIST_CELL(buffer_get_bytes(list));
}

static void
add_store_row(struct table *table, const struct indexed_store *store)
{
	[[gnu::cleanup(buffer_free)]] struct buffer missing = {}, open = {}, failing = {},
	                                            repeated = {};
	int64_t first_us = INT64_MAX, last_us = INT64_MIN;

	for (size_t i = 0; i < store->count; i++) {
		const struct indexed_log *log = store->logs[i];

		if (indexed_store_has_gap_before(store, i))
			append_range(&missing, store->logs[i - 1]->number + 1, log->number - 1);
		if (i > 0 && store->logs[i - 1]->number == log->number)
			append_range(&repeated, log->number, log->number);
		if (!log->is_closed)
			append_range(&open, log->number, log->number);
		if (!log->is_valid)
			append_range(&failing, log->number, log->number);
		first_us = log->first_us < first_us ? log->first_us : first_us;
		last_us = log->last_us > last_us ? log->last_us : last_us;
	}
	table_add_row(
	    table,
	    (struct cell[]){cell_from_bytes(store->logs[0]->store), NUMBER_CELL(store->count),
	                    NUMBER_CELL(store->logs[0]->number),
	                    NUMBER_CELL(store->logs[store->count - 1]->number),
	                    make_list_cell(table, &missing), make_list_cell(table, &open),
	                    make_list_cell(table, &failing), make_list_cell(table, &repeated),
	                    TIME_CELL(first_us), TIME_CELL(last_us)},
	    failing.len > 0);
}

static void
add_store_rows(struct table *table, const struct overview *overview)
{
	for (size_t i = 0; i < overview->log_index->stores.count; i++)
		add_store_row(table, &overview->log_index->stores.items[i]);
}

const struct overview_table overview_stores = {TABLE_SCHEMA("stores", "store", store_columns),
                                               "Stores and their log numbers", add_store_rows};

static const char *
get_log_state(const struct indexed_log *log)
{
	return !log->is_valid ? "FAILS" : log->is_closed ? "closed" : "open";
}

static const struct table_column log_columns[] = {
    {"log", "Log", CELL_TEXT},           {"state", "State", CELL_TEXT},
    {"store", nullptr, CELL_TEXT},       {"number", "Number", CELL_NUMBER},
    {"from", "From", CELL_TIME},         {"to", "To", CELL_TIME},
    {"entries", "Entries", CELL_NUMBER}, {"calls", "Calls", CELL_NUMBER},
    {"host", "Host", CELL_TEXT},         {"labels", "Labels", CELL_TEXT},
    {"key", nullptr, CELL_TEXT},         {"source", nullptr, CELL_TEXT},
};

static void
add_log_rows(struct table *table, const struct overview *overview)
{
	for (size_t i = 0; i < overview->log_index->count; i++) {
		const struct indexed_log *log = overview->log_index->sorted[i];
		bool has_times = log->first_us <= log->last_us;

		if (log_index_is_selected(overview->log_index, log))
			table_add_row(table,
			              (struct cell[]){
			                  cell_from_bytes(log->id), STRING_CELL(get_log_state(log)),
			                  cell_from_bytes(log->store),
			                  log->store.ptr ? NUMBER_CELL(log->number) : EMPTY_CELL,
			                  has_times ? TIME_CELL(log->first_us) : EMPTY_CELL,
			                  has_times ? TIME_CELL(log->last_us) : EMPTY_CELL,
			                  NUMBER_CELL(log->entry_count),
			                  NUMBER_CELL(log->call_count), cell_from_bytes(log->host),
			                  cell_from_bytes(log->labels), cell_from_bytes(log->key),
			                  cell_from_bytes(log->location.source)},
			              !log->is_valid);
	}
}

const struct overview_table overview_logs = {TABLE_SCHEMA("logs", "log", log_columns), "Logs",
                                             add_log_rows};

static const struct table_column head_columns[] = {
    {"log", "Log", CELL_TEXT},        {"seq", "Seq", CELL_NUMBER},
    {"hash", "Hash", CELL_TEXT},      {"store", nullptr, CELL_TEXT},
    {"number", nullptr, CELL_NUMBER}, {"closed", "Closed", CELL_BOOLEAN},
};

/* A log that fails verification has no trustworthy head to check later copies against. */
static void
add_head_rows(struct table *table, const struct overview *overview)
{
	for (size_t i = 0; i < overview->log_index->count; i++) {
		const struct indexed_log *log = overview->log_index->sorted[i];

		if (log->is_valid && log_index_is_selected(overview->log_index, log))
			table_add_row(
			    table,
			    (struct cell[]){cell_from_bytes(log->id), NUMBER_CELL(log->last_seq),
			                    cell_from_bytes(digest_get_hex(&log->last_hash)),
			                    cell_from_bytes(log->store), NUMBER_CELL(log->number),
			                    BOOLEAN_CELL(log->is_closed)},
			    false);
	}
}

const struct overview_table overview_heads = {TABLE_SCHEMA("heads", "head", head_columns),
                                              "The last entry of each log", add_head_rows};

static const struct table_column coverage_gap_columns[] = {
    {"store", "Store", CELL_TEXT}, {"from", "From", CELL_TIME},
    {"to", "To", CELL_TIME},       {"duration_us", "Duration", CELL_DURATION},
    {"cause", "Cause", CELL_TEXT},
};

static void
add_coverage_gap_rows(struct table *table, const struct overview *overview)
{
	for (size_t i = 0; i < overview->log_index->coverage_gaps.count; i++) {
		const struct coverage_gap *gap = &overview->log_index->coverage_gaps.items[i];

		table_add_row(
		    table,
		    (struct cell[]){cell_from_bytes(gap->store), TIME_CELL(gap->from_us),
		                    TIME_CELL(gap->to_us),
		                    NUMERIC_CELL(CELL_DURATION, gap->to_us - gap->from_us),
		                    STRING_CELL(gap->cause)},
		    false);
	}
}

const struct overview_table overview_coverage_gaps = {
    TABLE_SCHEMA("unrecorded", "unrecorded", coverage_gap_columns), "Periods that no log covers",
    add_coverage_gap_rows};

static const struct table_column entry_columns[] = {{"kind", "Kind", CELL_TEXT},
                                                    {"entries", "Entries", CELL_NUMBER}};

static void
add_entry_rows(struct table *table, const struct overview *overview)
{
	for (unsigned i = 1; i <= KIND_COUNT; i++) {
		enum record_kind kind = i % KIND_COUNT;

		if (kind != KIND_UNKNOWN || overview->log_index->kind_counts[kind] > 0)
			table_add_row(
			    table,
			    (struct cell[]){STRING_CELL(kind == KIND_UNKNOWN
			                                    ? "other"
			                                    : record_kind_to_string(kind)),
			                    NUMBER_CELL(overview->log_index->kind_counts[kind])},
			    false);
	}
}

const struct overview_table overview_entries = {TABLE_SCHEMA("entries", "entries", entry_columns),
                                                "Entries by kind, in the entire input",
                                                add_entry_rows};

static const struct table_column verdict_columns[] = {{"verdict", "Verdict", CELL_TEXT},
                                                      {"receipts", "In the input", CELL_NUMBER},
                                                      {"selected", "Selected", CELL_NUMBER}};

static void
add_partial_cause_rows(struct table *table, const struct overview *overview)
{
	for (enum partial_cause cause = 0; cause < PARTIAL_CAUSE_COUNT; cause++) {
		if (overview->summary->partial_counts[cause] == 0)
			continue;
		AUTO_FREE char *label = memory_printf("%s (%s)", verdict_get_name(VERDICT_PARTIAL),
		                                      partial_cause_get_name(cause));

		table_add_row(table,
		              (struct cell[]){STRING_CELL(label),
		                              NUMBER_CELL(overview->summary->partial_counts[cause]),
		                              NUMBER_CELL(overview->stats->partial_counts[cause])},
		              false);
	}
}

static void
add_verdict_rows(struct table *table, const struct overview *overview)
{
	for (enum verdict verdict = VERDICT_SUPPORTED; verdict > VERDICT_NOT_CHECKED; verdict--) {
		uint64_t count = overview->summary->verdict_counts[verdict];

		if (verdict == VERDICT_PARTIAL && count > 0 &&
		    table_format_is_human_readable(table->format))
			add_partial_cause_rows(table, overview);
		else
			table_add_row(
			    table,
			    (struct cell[]){STRING_CELL(verdict_get_name(verdict)),
			                    NUMBER_CELL(count),
			                    NUMBER_CELL(overview->stats->verdicts[verdict])},
			    verdict_is_failure(verdict) && count > 0);
	}
}

const struct overview_table overview_verdicts = {
    TABLE_SCHEMA("verdicts", "verdict", verdict_columns), "Receipts by verdict", add_verdict_rows};

static const struct table_column reconciliation_columns[] = {
    {"kind", "Kind", CELL_TEXT},
    {"entries", "Entries", CELL_NUMBER},
    {"receipts_without", "+ receipts without one", CELL_NUMBER},
    {"total", "= total", CELL_NUMBER},
    {"receipts", "Receipts", CELL_NUMBER},
    {"reconciles", "Reconciles", CELL_BOOLEAN},
};

static void
add_reconciliation_row(struct table *table, const struct overview *overview, enum record_kind kind,
                       uint64_t missing_count)
{
	uint64_t total = overview->log_index->kind_counts[kind] + missing_count;

	table_add_row(table,
	              (struct cell[]){STRING_CELL(record_kind_to_string(kind)),
	                              NUMBER_CELL(overview->log_index->kind_counts[kind]),
	                              NUMBER_CELL(missing_count), NUMBER_CELL(total),
	                              NUMBER_CELL(overview->summary->receipt_count),
	                              BOOLEAN_CELL(total == overview->summary->receipt_count)},
	              total != overview->summary->receipt_count);
}

static void
add_reconciliation_rows(struct table *table, const struct overview *overview)
{
	add_reconciliation_row(table, overview, KIND_CALL, overview->stats->without_call);
	add_reconciliation_row(table, overview, KIND_OUTCOME, overview->stats->without_outcome);
}

const struct overview_table overview_reconciliation = {
    TABLE_SCHEMA("reconciliation", "reconciliation", reconciliation_columns),
    "Reconciliation of entries with receipts", add_reconciliation_rows};

static const struct table_column call_columns[] = {
    {"by", "By", CELL_TEXT},
    {"server", "Server", CELL_TEXT},
    {"tool", "Tool", CELL_TEXT},
    {"actor", "Actor", CELL_TEXT},
    {"calls", "Calls", CELL_NUMBER},
    {"succeeded", nullptr, CELL_NUMBER},
    {"failed", "Failed", CELL_NUMBER},
    {"input_required", nullptr, CELL_NUMBER},
    {"outcome_unknown", "Unknown", CELL_NUMBER},
    {"failure_rate", "Failure rate", CELL_RATIO},
    {"median_us", "Median", CELL_DURATION},
    {"p95_us", "p95", CELL_DURATION},
    {"max_us", "Max", CELL_DURATION},
};

static struct cell
make_duration_cell(const struct stats_group *group, uint64_t duration_us)
{
	return group->timed_count > 0 ? NUMERIC_CELL(CELL_DURATION, duration_us) : EMPTY_CELL;
}

static void
add_call_rows(struct table *table, const struct overview *overview)
{
	static const char *const names[GROUPING_COUNT] = {"all", "server", "tool", "actor"};

	for (size_t i = 0; i < overview->stats->groups.count; i++) {
		const struct stats_group *group = overview->stats->sorted[i];
		uint64_t failed = group->operations[OPERATION_FAILED];

		table_add_row(
		    table,
		    (struct cell[]){
		        STRING_CELL(names[group->grouping]), cell_from_bytes(group->server),
		        cell_from_bytes(group->tool), cell_from_bytes(group->actor),
		        NUMBER_CELL(group->call_count),
		        NUMBER_CELL(group->operations[OPERATION_SUCCEEDED]), NUMBER_CELL(failed),
		        NUMBER_CELL(group->operations[OPERATION_INPUT_REQUIRED]),
		        NUMBER_CELL(group->operations[OPERATION_UNKNOWN]),
		        NUMERIC_CELL(CELL_RATIO, (failed * 1000000 + group->call_count / 2) /
		                                     group->call_count),
		        make_duration_cell(group, group->median_us),
		        make_duration_cell(group, group->p95_us),
		        make_duration_cell(group, group->max_us)},
		    false);
	}
}

const struct overview_table overview_calls = {
    TABLE_SCHEMA("calls", "calls", call_columns),
    "Selected calls, excluding those that fail verification", add_call_rows};

/* Without --until, a checkpoint within --max-delay of now covers the period, even before --since.
 */
static bool
starts_after_last_checkpoint(const struct witnessing_summary *witnessing)
{
	if (!witnessing->is_period_covered || !witnessing->options->has_since)
		return false;
	for (size_t i = 0; i < witnessing->ledger_count; i++)
		if (witnessing->ledgers[i].to_us < witnessing->options->since_us)
			return true;
	return false;
}

/* Returns the reason why the population may be incomplete, or nullptr if there is none. */
static const char *
get_incomplete_reason(const struct overview *overview)
{
	unsigned classes = overview->summary->classes;
	const struct witnessing_summary *witnessing = &overview->summary->witnessing;
	bool lacks_start = false;

	for (size_t i = 0; i < overview->log_index->stores.count; i++)
		lacks_start =
		    lacks_start || overview->log_index->stores.items[i].logs[0]->number > 0;
	if (classes & CLASS_FAIL)
		return "the evidence fails verification";
	if (classes & CLASS_NOT_CHECKED)
		return "some of the input could not be checked";
	if (classes & CLASS_MISSING_LOG)
		return "the log sequence of a store has a gap or a fork";
	if (classes & CLASS_OPEN_LOG)
		return "a log is not closed: its recorder is running or crashed, or the log was "
		       "truncated";
	if (classes & CLASS_INTERRUPTED_LOG & ~overview->summary->allowed_classes)
		return "a log is not closed, and could have been truncated before the next one "
		       "opened";
	if (starts_after_last_checkpoint(witnessing))
		return "the period starts after the last witnessed checkpoint";
	if (classes & CLASS_UNWITNESSED)
		return "entries in the period are not witnessed";
	if (classes & CLASS_TIMING && witnessing->is_period_covered)
		return "timestamps go backwards or disagree with the witness times";
	if (classes & CLASS_TIMING)
		return "timestamps go backwards, so calls may be missing from a period";
	if (overview->summary->document_count > 0)
		return "receipt documents are a subset, and may duplicate receipts in the logs";
	/* The ledger proves that no earlier log has an entry in the period. */
	if (witnessing->is_period_covered && witnessing->options->has_since)
		return nullptr;
	return lacks_start ? "a store's first logs are not in the input" : nullptr;
}

bool
overview_is_complete(const struct overview *overview)
{
	return get_incomplete_reason(overview) == nullptr;
}

void
overview_append_completeness(struct buffer *out, const struct overview *overview)
{
	if (get_incomplete_reason(overview))
		buffer_printf(out, "The population may be incomplete: %s.",
		              get_incomplete_reason(overview));
	else if (overview->summary->witnessing.is_period_covered)
		buffer_append_string(out, "The population is complete for the witnessed period.");
	else
		buffer_append_string(
		    out,
		    "The population is complete up to the last log of each store in the input. "
		    "Only witnesses or previously saved heads can detect that a later log was "
		    "omitted.");
}
