#include "verify/engine/documents.h"

#include "verify/rules/timing.h"

void
documents_init(struct documents *documents, struct results *results,
               struct witnessed_logs *witnessed_logs)
{
	*documents = (struct documents){
	    .results = results, .witnessed_logs = witnessed_logs, .identities = MAP_OF(char)};
}

/* The entry hash excludes the content, so an altered or withheld copy needs more input. */
static void
hash_entry_identity(struct hasher *identity, const struct checked_entry *checked)
{
	char state[] = {(char)checked->is_withheld, (char)checked->content_differs};

	hasher_update(identity, digest_get_hex(&checked->hash));
	hasher_update(identity, (struct bytes){state, sizeof(state)});
	if (checked->content_differs) {
		struct digest content = entry_compute_content_digest(&checked->entry);

		hasher_update(identity, digest_get_hex(&content));
	}
}

static bool
register_document(struct documents *documents, const struct checked_entry *call,
                  const struct checked_entry *outcome)
{
	struct hasher identity;
	bool is_new;

	hasher_init(&identity);
	hash_entry_identity(&identity, call);
	if (outcome)
		hash_entry_identity(&identity, outcome);
	struct digest digest = hasher_finish(&identity);

	map_put(&documents->identities, digest_get_hex(&digest), &is_new);
	return is_new;
}

static void
report_excerpt(struct documents *documents, const struct source_location *location, const char *log)
{
	results_report_finding(
	    documents->results, RULE_EXCERPT, location, (struct bytes){log, ID_HEX_LEN},
	    "a receipt document proves one call, and cannot show whether others were omitted");
}

static void
resolve_first_document(struct documents *documents, bool is_standalone)
{
	if (documents->first_is_pending && !is_standalone)
		report_excerpt(documents, &documents->first_location, documents->first_log);
	documents->first_is_pending = false;
}

static void
check_timing(struct documents *documents, const struct receipt *receipt)
{
	if (!receipt->outcome || receipt->problems != 0)
		return;
	const struct record *outcome = &receipt->outcome->entry.record;
	int64_t call_us = receipt->call->entry.record.time_us;

	if (timing_is_reversed(outcome->time_us, call_us))
		results_report_time_reversal(documents->results, &receipt->location, receipt->log,
		                             outcome->seq, outcome->time_us, "its call", call_us);
}

void
documents_add_receipt(struct documents *documents, struct checked_entry *call,
                      struct checked_entry *outcome, const struct source_location *location)
{
	struct receipt receipt = {
	    .call = call, .outcome = outcome, .location = *location, .is_document = true};

	if (!register_document(documents, call, outcome))
		return;
	resolve_first_document(documents, false);
	results_add_entry(documents->results, call, location, true, true);
	if (outcome)
		results_add_entry(documents->results, outcome, location, true, true);
	call->entry.content = NO_BYTES; /* sinks get no request here, as in a log */
	receipt_compute_verdict(&receipt);
	results_add_receipt(documents->results, &receipt);
	check_timing(documents, &receipt);
	if (documents->witnessed_logs)
		witnessed_logs_add_document(documents->witnessed_logs, &receipt);

	if (!outcome) {
		results_report_finding(documents->results, RULE_EXCERPT, location, receipt.log,
		                       "the document has no outcome, and only its log can prove "
		                       "that none was recorded");
	} else if (documents->results->summary.document_count > 0) {
		report_excerpt(documents, location, receipt.log.ptr);
	} else {
		documents->first_is_pending = true;
		documents->first_location = *location;
		memcpy(documents->first_log, receipt.log.ptr, ID_HEX_LEN);
	}
	documents->results->summary.document_count++;
}

void
documents_finish(struct documents *documents, bool document_is_standalone)
{
	resolve_first_document(documents, document_is_standalone);
	map_clear(&documents->identities);
}
