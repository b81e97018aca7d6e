#include "audit/query/receipt_lookup.h"

#include "formats/json/number.h"

constexpr size_t LOG_PREFIX_MIN_LEN = 4;

bool
receipt_lookup_init(struct receipt_lookup *lookup, const char *id, struct error *err)
{
	struct bytes seq = bytes_trim(bytes_from_string(id)), log = NO_BYTES;

	bytes_split(&seq, '-', &log);
	lookup->log_prefix_len = log.len;
	if (log.len < LOG_PREFIX_MIN_LEN || log.len > ID_HEX_LEN ||
	    !hex_normalize(log, lookup->log_prefix, log.len) ||
	    !bytes_parse_uint(seq, NUMBER_MAX_SAFE, &lookup->seq))
		return FAIL(err,
		            "\"%s\" is not a receipt id: expected LOG-SEQ, where LOG is the first "
		            "4 to 32 hex digits of a log id",
		            id);
	return true;
}

static bool
matches_id(const struct receipt_lookup *lookup, struct bytes log, uint64_t seq)
{
	return seq == lookup->seq &&
	       bytes_starts_with(log, (struct bytes){lookup->log_prefix, lookup->log_prefix_len});
}

void
receipt_lookup_add_entry(struct receipt_lookup *lookup, struct query *query,
                         const struct checked_entry *checked)
{
	const struct record *record = &checked->entry.record;

	if (record->kind == KIND_CALL && matches_id(lookup, record->log, record->seq))
		buffer_append(query_get_call_buffer(query, checked), checked->entry.content);
}

/* Ranks the copies of a receipt: a failing copy is highest, then the most complete copy. */
static int
rank_receipt(const struct receipt *receipt)
{
	return verdict_is_failure(receipt->verdict) * 8 + (receipt->outcome != nullptr) * 4 +
	       (receipt->call && !receipt->call->is_withheld) +
	       (receipt->outcome && !receipt->outcome->is_withheld);
}

void
receipt_lookup_add_receipt(struct receipt_lookup *lookup, struct query *query,
                           const struct receipt *receipt)
{
	if (!matches_id(lookup, receipt->log, receipt->seq))
		return;
	if (lookup->is_found && !bytes_equal(lookup->owned.receipt.log, receipt->log))
		lookup->is_ambiguous = true;
	if (lookup->is_found && rank_receipt(receipt) <= rank_receipt(&lookup->owned.receipt))
		return;
	const struct buffer *request =
	    receipt->call ? query_get_call_buffer(query, receipt->call) : nullptr;

	arena_reset(&lookup->arena);
	lookup->owned = owned_receipt_copy(
	    receipt, request && request->len > 0 ? buffer_get_bytes(request) : NO_BYTES, true,
	    &lookup->arena);
	lookup->labels = receipt->is_document ? NO_BYTES : query->log_index.current->labels;
	lookup->is_found = true;
	lookup->is_in_period = query->is_selected;
}

const char *
receipt_lookup_get_error(const struct receipt_lookup *lookup)
{
	if (lookup->is_ambiguous)
		return "ambiguous receipt id: several logs have this prefix; specify more digits";
	if (!lookup->is_found)
		return "no such receipt in the input";
	return lookup->is_in_period ? nullptr
	                            : "the receipt is outside the period of --since and --until";
}

void
receipt_lookup_free(struct receipt_lookup *lookup)
{
	arena_free(&lookup->arena);
}
