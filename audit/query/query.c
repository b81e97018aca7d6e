#include "audit/query/query.h"

static struct query_pending_call *
add_pending_call(struct query *query, struct checked_entry *call)
{
	if (query->first_free == 0) {
		*LIST_APPEND(&query->pending) = (struct query_pending_call){};
		query->first_free = query->pending.count;
	}
	struct query_pending_call *pending = &query->pending.items[query->first_free - 1];

	call->user_data = query->first_free;
	query->first_free = pending->next_free;
	pending->text.len = 0;
	return pending;
}

struct buffer *
query_get_call_buffer(struct query *query, const struct checked_entry *call)
{
	return &query->pending.items[call->user_data - 1].text;
}

static bool
matches_record(const struct query *query, const struct record *record, bool in_document)
{
	return (in_document ? query->filter->labels.count == 0
	                    : query->log_index.current->matches_labels) &&
	       filter_matches_names(query->filter, record);
}

/* Returns true if the content of `checked` matches a search pattern, or if there is no pattern. */
static bool
search_content(struct query *query, const struct checked_entry *checked, bool is_counted)
{
	const struct entry *entry = &checked->entry;

	if (query->filter->searches.count == 0)
		return true;
	if (!entry->record.body_digest.ptr)
		return false;
	enum match_result match = entry->content.ptr ? filter_search(query->filter, entry->content)
	                                             : MATCH_LIMIT_EXCEEDED;

	/* Tampered content is searched, but counts as unsearched: it is not the recorded body. */
	query->unsearched_body_count +=
	    is_counted && (match == MATCH_LIMIT_EXCEEDED || checked->content_differs);
	query->masked_body_count +=
	    is_counted && entry->content.ptr && entry->record.body_masked > 0;
	query->aborted_search_count +=
	    is_counted && match == MATCH_LIMIT_EXCEEDED && entry->content.ptr;
	return match == MATCH_FOUND;
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *location,
         bool in_document)
{
	struct query *query = (struct query *)sink;
	const struct record *record = &checked->entry.record;
	bool in_period = filter_matches_time(query->filter, record->time_us);

	log_index_add_entry(&query->log_index, checked, location, in_document);
	query->matches_filter =
	    record->kind != KIND_OUTCOME && matches_record(query, record, in_document);
	if (record->kind == KIND_CALL) {
		add_pending_call(query, checked)->has_match =
		    query->matches_filter && search_content(query, checked, in_period);
	} else if (query->matches_filter) {
		enum verdict verdict = entry_get_verdict(checked);

		/* An entry outside a receipt matches --verdict only if it fails verification. */
		query->matches_filter =
		    query->filter->operations == 0 &&
		    (verdict_is_failure(verdict) ? filter_matches_verdict(query->filter, verdict)
		                                 : query->filter->verdicts == 0) &&
		    search_content(query, checked, in_period);
	}
	query->is_selected = query->matches_filter && in_period;
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct query *query = (struct query *)sink;
	const struct record *record = receipt_get_record(receipt);
	bool in_period = filter_matches_time(query->filter, record->time_us), has_match = false;

	if (receipt->call) {
		struct query_pending_call *pending =
		    &query->pending.items[receipt->call->user_data - 1];

		has_match = pending->has_match;
		pending->next_free = query->first_free;
		query->first_free = receipt->call->user_data;
	}
	query->matches_filter =
	    matches_record(query, record, receipt->is_document) &&
	    filter_matches_verdict(query->filter, receipt->verdict) &&
	    filter_matches_operation(query->filter, receipt->operation) &&
	    ((receipt->outcome && search_content(query, receipt->outcome, in_period)) || has_match);
	query->is_selected = query->matches_filter && in_period;
}

static void
on_log_end(struct sink *sink, const struct log_end *end)
{
	log_index_end_log(&((struct query *)sink)->log_index, end);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	log_index_add_finding(&((struct query *)sink)->log_index, finding);
}

static void
on_end(struct sink *sink, const struct summary *)
{
	log_index_finish(&((struct query *)sink)->log_index);
}

void
query_init(struct query *query, const struct filter *filter)
{
	*query = (struct query){.sink = {.entry = on_entry,
	                                 .receipt = on_receipt,
	                                 .log_end = on_log_end,
	                                 .finding = on_finding,
	                                 .end = on_end},
	                        .filter = filter,
	                        .log_index = log_index_init(filter)};
}

void
query_free(struct query *query)
{
	for (size_t i = 0; i < query->pending.count; i++)
		buffer_free(&query->pending.items[i].text);
	free(query->pending.items);
	log_index_free(&query->log_index);
}

static struct checked_entry *
copy_entry(const struct checked_entry *source, bool with_content, struct arena *arena)
{
	struct checked_entry *copy = source ? arena_alloc(arena, sizeof(*copy)) : nullptr;

	if (copy)
		checked_entry_copy(copy, source, with_content, arena);
	return copy;
}

struct owned_receipt
owned_receipt_copy(const struct receipt *receipt, struct bytes request, bool with_reply,
                   struct arena *arena)
{
	struct owned_receipt owned = {*receipt, copy_entry(receipt->call, false, arena),
	                              copy_entry(receipt->outcome, with_reply, arena)};

	if (owned.call)
		owned.call->entry.content = arena_copy_bytes(arena, request);
	owned.receipt.call = owned.call;
	owned.receipt.outcome = owned.outcome;
	owned.receipt.location.source = arena_copy_bytes(arena, receipt->location.source);
	receipt_compute_verdict(&owned.receipt);
	return owned;
}

bool
owned_receipt_fails_standalone(struct owned_receipt *owned)
{
	struct checked_entry *entries[] = {owned->call, owned->outcome};
	bool failed_before = verdict_is_failure(owned->receipt.verdict);

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		if (entries[i] && !entry_signature_is_valid(&entries[i]->entry))
			entries[i]->integrity = NOT_INTACT;
	receipt_compute_verdict(&owned->receipt);
	return !failed_before && verdict_is_failure(owned->receipt.verdict);
}
