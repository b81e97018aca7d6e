#include "verify/rules/explain.h"

#include <inttypes.h>

#include "verify/rules/reason.h"

/* Joins the clauses that are appended to `out` after offset `start` with semicolons. */
struct clause_builder {
	struct buffer *out;
	size_t start;
};

static struct buffer *
begin_clause(const struct clause_builder *builder)
{
	if (builder->out->len > builder->start)
		buffer_append_string(builder->out, "; ");
	return builder->out;
}

static void
add_entry_problems(const struct clause_builder *builder, const struct checked_entry *checked)
{
	enum record_kind kind = checked->entry.record.kind;
	const char *content = kind == KIND_CALL      ? "request"
	                      : kind == KIND_OUTCOME ? "reply"
	                                             : "content";

	if (checked->integrity != INTACT)
		buffer_printf(begin_clause(builder),
		              "the %s record on line %" PRIu64 " does not match its signature",
		              record_kind_to_string(kind), checked->line);
	if (checked->content_differs)
		buffer_printf(begin_clause(builder),
		              "the %s on line %" PRIu64 " was changed after it was signed", content,
		              checked->line);
	if (checked->content_contradicts)
		buffer_append_string(
		    begin_clause(builder),
		    kind == KIND_CALL ? "the request does not match the recorded tool call"
		                      : "the tool's descriptor does not have the recorded digest");
}

void
explain_entry(struct buffer *out, const struct checked_entry *checked)
{
	add_entry_problems(&(struct clause_builder){out, out->len}, checked);
}

static void
add_receipt_problems(const struct clause_builder *builder, const struct receipt *receipt)
{
	bool is_mismatched = receipt->problems & PROBLEM(OUTCOME_MISMATCH);

	if (receipt->call)
		add_entry_problems(builder, receipt->call);
	else
		buffer_append_string(begin_clause(builder),
		                     "this outcome's call is missing, or already has an outcome");
	if (!receipt->outcome)
		return;
	add_entry_problems(builder, receipt->outcome);
	if (is_mismatched)
		buffer_append_string(
		    begin_clause(builder),
		    "the outcome was signed for a different call, or the call was modified");
	const char *contradiction =
	    receipt_find_contradiction(receipt->outcome, is_mismatched ? nullptr : receipt->call);

	if (contradiction)
		buffer_append_string(begin_clause(builder), contradiction);
}

/* `code` may contain a NUL, so it is not passed to a printf format. */
static void
add_code_clause(const struct clause_builder *builder, const char *description, struct bytes code)
{
	buffer_printf(begin_clause(builder), "%s (", description);
	buffer_append(builder->out, code);
	buffer_append_char(builder->out, ')');
}

static void
add_gap_clause(struct bytes gap, void *builder)
{
	if (bytes_equal_string(gap, "CONTENT_WITHHELD"))
		buffer_append_string(begin_clause(builder),
		                     "the request or the reply is withheld from this copy");
	else if (bytes_equal_string(gap, "OUTCOME_NOT_RECORDED"))
		buffer_append_string(begin_clause(builder),
		                     "the evidence ends before the call's outcome");
	else if (!bytes_equal_string(gap, "TOOL_RESULT_MISSING"))
		add_code_clause(builder, "the recorder reported a gap", gap);
}

static void
add_incomplete_clauses(struct clause_builder *builder, const struct receipt *receipt)
{
	const char *description = reason_get_description(receipt->reason, receipt->operation);

	if (receipt->reason.ptr)
		add_code_clause(builder,
		                description ? description : "no successful result was recorded",
		                receipt->reason);
	receipt_for_each_gap(receipt, add_gap_clause, builder);
	if (builder->out->len == builder->start)
		buffer_append_string(builder->out,
		                     "the recorder reported that the tool's result is missing");
	if (receipt->verdict == VERDICT_UNKNOWN)
		buffer_append_string(begin_clause(builder), "the tool may or may not have run");
}

void
explain_receipt(struct buffer *out, const struct receipt *receipt)
{
	struct clause_builder builder = {out, out->len};

	if (receipt->verdict == VERDICT_INVALID)
		add_receipt_problems(&builder, receipt);
	else if (receipt->verdict == VERDICT_UNTRUSTED)
		buffer_printf(out, "signed with a key that %s",
		              trust_status_get_description(receipt->trust_status));
	else if (receipt->verdict == VERDICT_SUPPORTED)
		buffer_append_string(
		    out, "a trusted key recorded this request and this successful reply");
	else
		add_incomplete_clauses(&builder, receipt);
}
