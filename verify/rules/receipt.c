#include "verify/rules/receipt.h"

#include "verify/rules/reason.h"

#define GAP_NO_RESULT "TOOL_RESULT_MISSING"
#define GAP_WITHHELD "CONTENT_WITHHELD"
#define GAP_NO_OUTCOME "OUTCOME_NOT_RECORDED"

#define PARTIAL_CAUSE(name) {name, "PARTIALLY SUPPORTED (" name ")"}

static const struct {
	const char *name, *verdict_label;
} partial_causes[PARTIAL_CAUSE_COUNT] = {
    [PARTIAL_CALL_FAILED] = PARTIAL_CAUSE("call failed"),
    [PARTIAL_INPUT_REQUIRED] = PARTIAL_CAUSE("input required"),
    [PARTIAL_RECORDED_GAP] = PARTIAL_CAUSE("recorded gap"),
    [PARTIAL_CALL_FAILED_AND_WITHHELD] = PARTIAL_CAUSE("call failed and content withheld"),
    [PARTIAL_INPUT_REQUIRED_AND_WITHHELD] = PARTIAL_CAUSE("input required and content withheld"),
    [PARTIAL_RECORDED_GAP_AND_WITHHELD] = PARTIAL_CAUSE("recorded gap and content withheld"),
    [PARTIAL_WITHHELD] = PARTIAL_CAUSE("content withheld"),
};

/* Returns the reply class that `outcome` claims, or REPLY_CLASS_COUNT if it names none. */
static enum reply_class
get_claimed_class(const struct record *outcome)
{
	enum reply_class claimed = 0;

	if (outcome->operation == OPERATION_SUCCEEDED)
		return REPLY_SUCCEEDED;
	while (claimed < REPLY_CLASS_COUNT &&
	       !bytes_equal_string(outcome->reason, reply_class_to_string(claimed)))
		claimed++;
	return claimed;
}

const char *
receipt_find_contradiction(const struct checked_entry *outcome, const struct checked_entry *call)
{
	const struct record *record = &outcome->entry.record;
	enum reply_class claimed = get_claimed_class(record);

	if (record->reason.ptr && !reason_matches_operation(record->reason, record->operation))
		return "the recorded reason is not valid for the recorded operation";
	if (claimed != REPLY_CLASS_COUNT && !record->body_digest.ptr)
		return "the record describes a reply, but has no body digest";
	if (!outcome->has_reply || !call)
		return nullptr;
	enum reply_class actual = reply_get_class(
	    &outcome->reply, record->task.ptr ? record->reply_id : call->entry.record.rpc_id);

	if (actual == REPLY_SUCCEEDED && record->operation != OPERATION_SUCCEEDED)
		return "the reply is a success, but the record claims otherwise";
	if (claimed == REPLY_CLASS_COUNT || claimed == actual)
		return nullptr;
	return claimed == REPLY_SUCCEEDED ? "the record claims success, but the reply is not a "
	                                    "successful result of this call"
	                                  : "the reply does not match the recorded reason";
}

static bool
is_outcome_of_call(const struct record *outcome, const struct checked_entry *call)
{
	const struct record *record = &call->entry.record;

	return outcome->call.value == record->seq && outcome->seq > record->seq &&
	       bytes_equal(outcome->call_hash, digest_get_hex(&call->hash)) &&
	       bytes_equal(outcome->log, record->log) && bytes_equal(outcome->key, record->key);
}

static unsigned
find_problems(const struct checked_entry *call, const struct checked_entry *outcome)
{
	unsigned problems = call ? checked_entry_get_problems(call) : PROBLEM(CALL_MISSING);

	if (!outcome)
		return problems;
	if (call && !is_outcome_of_call(&outcome->entry.record, call)) {
		problems |= PROBLEM(OUTCOME_MISMATCH);
		call = nullptr;
	}
	if (receipt_find_contradiction(outcome, call))
		problems |= PROBLEM(CLAIM_CONTRADICTED);
	return problems | checked_entry_get_problems(outcome);
}

void
receipt_for_each_gap(const struct receipt *receipt, gap_fn *callback, void *context)
{
	if (!receipt->outcome) {
		callback(BYTES(GAP_NO_OUTCOME), context);
		return;
	}
	struct bytes recorded_gaps = receipt->outcome->entry.record.gaps;
	bool adds_no_result_gap = receipt->operation != OPERATION_SUCCEEDED;
	bool adds_withheld_gap =
	    receipt->outcome->is_withheld || (receipt->call && receipt->call->is_withheld);

	if (!bytes_equal_string(recorded_gaps, "[]")) {
		struct scanner items =
		    span_iterate((struct span){recorded_gaps, SPAN_ARRAY, false});
		[[gnu::cleanup(arena_free)]] struct arena arena = {};
		struct span gap;

		while (span_next_element(&items, &gap)) {
			adds_no_result_gap =
			    adds_no_result_gap && !span_equals_string(gap, GAP_NO_RESULT);
			adds_withheld_gap =
			    adds_withheld_gap && !span_equals_string(gap, GAP_WITHHELD);
			callback(span_decode_string(gap, &arena), context);
		}
	}
	if (adds_no_result_gap)
		callback(BYTES(GAP_NO_RESULT), context);
	if (adds_withheld_gap)
		callback(BYTES(GAP_WITHHELD), context);
}

static void
add_class_of_gap(struct bytes gap, void *classes)
{
	*(unsigned *)classes |=
	    bytes_equal_string(gap, GAP_WITHHELD) ? CLASS_WITHHELD : CLASS_PARTIAL;
}

const struct record *
receipt_get_record(const struct receipt *receipt)
{
	return &(receipt->call ? receipt->call : receipt->outcome)->entry.record;
}

void
receipt_compute_verdict(struct receipt *receipt)
{
	const struct checked_entry *call = receipt->call, *outcome = receipt->outcome;
	const struct record *first = receipt_get_record(receipt);

	receipt->log = first->log;
	receipt->seq = call ? first->seq : first->call.value;
	receipt->operation = outcome ? outcome->entry.record.operation : OPERATION_UNKNOWN;
	receipt->reason = outcome ? outcome->entry.record.reason : NO_BYTES;
	receipt->masked_count =
	    (call ? first->body_masked : 0) + (outcome ? outcome->entry.record.body_masked : 0);
	receipt->witnessed_us = (outcome ? outcome : call)->witnessed_us;
	receipt->trust_status = call ? call->trust_status : KEY_TRUSTED;
	if (outcome && receipt->trust_status == KEY_TRUSTED)
		receipt->trust_status = outcome->trust_status;
	receipt->problems = find_problems(call, outcome);
	receipt->classes = 0;

	if (receipt->problems != 0 || receipt->trust_status != KEY_TRUSTED) {
		receipt->verdict = receipt->problems != 0 ? VERDICT_INVALID : VERDICT_UNTRUSTED;
		receipt->classes = CLASS_FAIL;
	} else if (receipt->operation == OPERATION_UNKNOWN) {
		receipt->verdict = VERDICT_UNKNOWN;
		receipt->classes = CLASS_UNKNOWN;
	} else {
		receipt_for_each_gap(receipt, add_class_of_gap, &receipt->classes);
		receipt->verdict = receipt->classes != 0 ? VERDICT_PARTIAL : VERDICT_SUPPORTED;
	}
}

struct receipt_id
receipt_format_id(const struct receipt *receipt)
{
	struct receipt_id id;
	/* The buffer is never reallocated: id.text fits the largest seq. */
	struct buffer text = {id.text, 0, sizeof(id.text)};

	buffer_append(&text, receipt->log);
	buffer_append_char(&text, '-');
	buffer_append_uint(&text, receipt->seq);
	id.text[text.len] = '\0';
	return id;
}

const struct rule *
receipt_get_rule(const struct receipt *receipt)
{
	switch (receipt->verdict) {
	case VERDICT_SUPPORTED:
		return nullptr;
	case VERDICT_INVALID:
		return &rules[__builtin_ctz(receipt->problems)];
	case VERDICT_UNTRUSTED:
		return &rules[RULE_UNTRUSTED];
	case VERDICT_UNKNOWN:
		return &rules[RULE_OUTCOME_UNKNOWN];
	case VERDICT_PARTIAL:
		return &rules[receipt->classes & CLASS_PARTIAL ? RULE_PARTIALLY_SUPPORTED
		                                               : RULE_RECEIPT_WITHHELD];
	default:
		return &rules[RULE_NOT_CHECKED];
	}
}

const char *
verdict_get_name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
	    "not checked",         "INVALID",   "UNTRUSTED", "outcome_unknown",
	    "PARTIALLY SUPPORTED", "SUPPORTED",
	};

	return names[verdict];
}

enum partial_cause
receipt_get_partial_cause(const struct receipt *receipt)
{
	bool is_withheld = receipt->classes & CLASS_WITHHELD;

	if (!(receipt->classes & CLASS_PARTIAL))
		return PARTIAL_WITHHELD;
	if (receipt->operation == OPERATION_FAILED)
		return is_withheld ? PARTIAL_CALL_FAILED_AND_WITHHELD : PARTIAL_CALL_FAILED;
	if (receipt->operation == OPERATION_INPUT_REQUIRED)
		return is_withheld ? PARTIAL_INPUT_REQUIRED_AND_WITHHELD : PARTIAL_INPUT_REQUIRED;
	return is_withheld ? PARTIAL_RECORDED_GAP_AND_WITHHELD : PARTIAL_RECORDED_GAP;
}

const char *
partial_cause_get_name(enum partial_cause cause)
{
	return partial_causes[cause].name;
}

const char *
receipt_get_verdict_label(const struct receipt *receipt)
{
	if (receipt->verdict != VERDICT_PARTIAL)
		return verdict_get_name(receipt->verdict);
	return partial_causes[receipt_get_partial_cause(receipt)].verdict_label;
}
