#include "verify/engine/chain.h"

#include <inttypes.h>

#include "verify/rules/explain.h"
#include "verify/rules/timing.h"

void
chain_init(struct chain *chain, struct results *results, struct store_checks *store_checks,
           struct witnessed_logs *witnessed_logs)
{
	*chain = (struct chain){
	    .results = results, .store_checks = store_checks, .witnessed_logs = witnessed_logs};
	pending_calls_init(&chain->pending_calls);
}

static bool
is_first_copy(const struct chain *chain)
{
	return chain->log->copy_count == 1;
}

/* Reports ENTRY_INVALID with the text in chain->cause, and clears that buffer. */
static void
report_invalid_entry(struct chain *chain, const struct source_location *location)
{
	results_report_finding(chain->results, RULE_ENTRY_INVALID, location, chain->log->id, "%s%s",
	                       is_first_copy(chain) ? "" : "in a later copy of the log, ",
	                       buffer_get_string(&chain->cause));
	chain->cause.len = 0;
}

static void
finish_receipt(struct chain *chain, const struct checked_entry *call,
               const struct checked_entry *outcome)
{
	struct receipt receipt = {.call = call, .outcome = outcome, .location = chain->location};

	receipt.location.line = (call ? call : outcome)->line;
	receipt_compute_verdict(&receipt);
	chain->is_verified = chain->is_verified && !(receipt.classes & CLASS_FAIL);
	if (is_first_copy(chain)) {
		results_add_receipt(chain->results, &receipt);
	} else if (receipt.problems != 0) {
		explain_receipt(&chain->cause, &receipt);
		report_invalid_entry(chain, &receipt.location);
	}
	if (call)
		pending_calls_remove(&chain->pending_calls, call);
}

static struct copy_end
get_copy_end(const struct chain *chain)
{
	return (struct copy_end){chain->seq, chain->hash, chain->intact_time_us, chain->location,
	                         chain->withheld_checksum};
}

static void
end_copy(struct chain *chain)
{
	struct log_end end = {chain->log->id, chain->log->location, chain->seq,
	                      chain->hash,    chain->is_closed,     chain->is_verified};
	struct copy_end copy_end = get_copy_end(chain);

	store_checks_end_copy(chain->store_checks, chain->log, &copy_end);
	if (chain->witnessed_logs)
		witnessed_logs_end_copy(chain->witnessed_logs, chain->log->id);
	if (is_first_copy(chain))
		SINKS_CALL(chain->results->sinks, log_end, &end);
	chain->log = nullptr;
}

bool
chain_is_open(const struct chain *chain)
{
	return chain->log && !chain->is_closed;
}

void
chain_end_file(struct chain *chain, uint64_t partial_line)
{
	struct copy_end copy_end = get_copy_end(chain);

	if (!chain->log)
		return;
	for (const struct checked_entry *call;
	     (call = pending_calls_get_oldest(&chain->pending_calls)) != nullptr;)
		finish_receipt(chain, call, nullptr);
	if (partial_line > 0)
		copy_end.location.line = partial_line;
	if (!chain->is_closed)
		store_checks_add_unclosed_copy(chain->store_checks, chain->log, &copy_end,
		                               partial_line > 0);
	end_copy(chain);
}

static void
report_missing_entries(struct chain *chain, const struct source_location *location,
                       uint64_t first_seq, uint64_t last_seq)
{
	if (first_seq == last_seq)
		results_report_finding(chain->results, RULE_RECORDS_MISSING, location,
		                       chain->log->id,
		                       "entry %" PRIu64 " is missing before this line", first_seq);
	else
		results_report_finding(
		    chain->results, RULE_RECORDS_MISSING, location, chain->log->id,
		    "entries %" PRIu64 " to %" PRIu64 " are missing before this line", first_seq,
		    last_seq);
	chain->is_verified = false;
}

static void
begin_copy(struct chain *chain, const struct record *record, const struct source_location *location)
{
	chain_end_file(chain, 0);
	chain->log = store_checks_begin_copy(chain->store_checks, record->log, location);
	chain->is_closed = false;
	chain->is_verified = true;
	chain->highest_seq = 0;
	chain->reference_us = INT64_MIN;
	chain->withheld_checksum = 0;
	if (chain->witnessed_logs)
		witnessed_logs_begin_copy(chain->witnessed_logs, record->log);
	if (record->seq > 0)
		report_missing_entries(chain, location, 0, record->seq - 1);
}

/*
 * Returns why `record` does not link to the previous entry. Returns nullptr if it links, or if the
 * only defect is a gap in seq.
 */
static const char *
get_link_error(const struct chain *chain, const struct record *record)
{
	if (chain->is_closed)
		return "comes after the log's closing entry";
	if (record->seq != chain->seq + 1)
		return record->seq > chain->seq ? nullptr : "is duplicated or out of order";
	if (memcmp(record->key.ptr, chain->key, sizeof(chain->key)) != 0)
		return "has a different signing key than the previous entry";
	if (memcmp(record->prev.ptr, chain->hash.hex, DIGEST_HEX_LEN) != 0)
		return "does not link to the previous entry's hash";
	return nullptr;
}

static void
check_link(struct chain *chain, const struct record *record, const struct source_location *location)
{
	const char *link_error = get_link_error(chain, record);

	if (record->seq > chain->seq + 1)
		report_missing_entries(chain, location, chain->seq + 1, record->seq - 1);
	if (link_error) {
		results_report_finding(chain->results, RULE_CHAIN_BROKEN, location, chain->log->id,
		                       "entry %" PRIu64 " %s", record->seq, link_error);
		chain->is_verified = false;
	}
}

/* An altered, repeated or reordered entry already fails, so its timestamp is ignored. */
static void
check_timing(struct chain *chain, const struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;

	chain->intact_time_us = checked->integrity == INTACT ? record->time_us : INT64_MIN;
	if (checked->integrity != INTACT || record->seq < chain->highest_seq)
		return;
	if (timing_is_reversed(record->time_us, chain->reference_us))
		results_report_time_reversal(chain->results, &chain->location, chain->log->id,
		                             record->seq, record->time_us,
		                             "an earlier entry of the log", chain->reference_us);
	chain->reference_us = timing_advance_reference(record->time_us, chain->reference_us);
}

/* Returns the time of `record`, or of its call if it is an outcome. */
static int64_t
get_entry_date(const struct chain *chain, const struct record *record)
{
	const struct checked_entry *call =
	    record->kind == KIND_OUTCOME
	        ? pending_calls_find(&chain->pending_calls, record->call.value)
	        : nullptr;

	return call ? call->entry.record.time_us : record->time_us;
}

static bool
add_pending_call(struct chain *chain, struct checked_entry *call)
{
	uint64_t seq = call->entry.record.seq;
	const struct checked_entry *duplicate =
	    seq <= chain->highest_seq ? pending_calls_find(&chain->pending_calls, seq) : nullptr;

	if (duplicate)
		finish_receipt(chain, duplicate, nullptr);
	if (pending_calls_get_count(&chain->pending_calls) == PENDING_CALLS_MAX) {
		results_report_error(chain->results, RULE_NOT_CHECKED, &chain->location,
		                     "the log exceeds the limit of 65,536 pending calls; those "
		                     "calls and the rest of the file were not checked");
		pending_calls_clear(&chain->pending_calls);
		chain->is_verified = false;
		end_copy(chain);
		return false;
	}
	/*
	 * A copied pending call has no content, and sinks must not depend on where the input was
	 * split into work units.
	 */
	call->entry.content = NO_BYTES;
	pending_calls_add(&chain->pending_calls, call);
	return true;
}

bool
chain_add_entry(struct chain *chain, struct checked_entry *checked,
                const struct source_location *location)
{
	const struct record *record = &checked->entry.record;

	if (!chain->log || record->seq == 0 ||
	    memcmp(record->log.ptr, chain->log->id.ptr, ID_HEX_LEN) != 0)
		begin_copy(chain, record, location);
	else
		check_link(chain, record, location);
	chain->location = *location;
	chain->seq = record->seq;
	chain->hash = checked->hash;
	memcpy(chain->key, record->key.ptr, sizeof(chain->key));
	chain->is_closed = chain->is_closed || record->kind == KIND_CLOSE;
	chain->is_verified = chain->is_verified && checked_entry_is_verified(checked);
	check_timing(chain, checked);
	if (chain->witnessed_logs)
		witnessed_logs_check_entry(chain->witnessed_logs, checked,
		                           get_entry_date(chain, record), location);
	if (checked->is_withheld && chain->results->options->compares_withheld_content)
		chain->withheld_checksum += map_hash_key(digest_get_hex(&checked->hash));

	if (record->kind == KIND_OPEN || chain->log->head_count > 0)
		store_checks_observe_entry(chain->store_checks, chain->log, checked);
	results_add_entry(chain->results, checked, location, false, is_first_copy(chain));
	if (record->kind == KIND_CALL) {
		if (!add_pending_call(chain, checked))
			return false;
	} else if (record->kind == KIND_OUTCOME) {
		finish_receipt(chain, pending_calls_find(&chain->pending_calls, record->call.value),
		               checked);
	} else if (checked_entry_get_problems(checked) != 0) {
		explain_entry(&chain->cause, checked);
		report_invalid_entry(chain, location);
	}
	if (record->seq > chain->highest_seq)
		chain->highest_seq = record->seq;
	return true;
}

void
chain_copy_borrowed_entries(struct chain *chain)
{
	pending_calls_copy_borrowed(&chain->pending_calls);
}

void
chain_free(struct chain *chain)
{
	pending_calls_clear(&chain->pending_calls);
	buffer_free(&chain->cause);
}
